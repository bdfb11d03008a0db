// The attributes of ops that are more than a number, a text or a list.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/op_table.h"
#include "ir/type.h"

namespace tilework::ir {

/// What an `assume` says of its operand.
struct Promise {
  enum class Kind : std::uint8_t { Divisible, SameElements, Bounded };

  Kind kind = Kind::Divisible;
  std::uint64_t divisor = 1;
  /// Elements count up in groups of `every` along the axis `along`, from a multiple.
  std::optional<std::int64_t> every, along;
  std::optional<std::int64_t> least, most;
  Shape groups;  ///< The shape of the blocks whose elements are the same.

  bool operator==(const Promise&) const = default;
};

/// Advice for a GPU's compiler. It is a dictionary of dictionaries, one for each target.
struct Hint {
  enum class Kind : std::uint8_t { Number, Bool, String, Array, Dictionary };

  Kind kind = Kind::Dictionary;
  std::string key;  ///< Within a dictionary.
  Scalar type = Scalar::I32;
  Bits bits = 0;
  std::string text;
  std::vector<Hint> members;

  bool operator==(const Hint&) const = default;
};

struct Attribute {
  Attr key;
  std::variant<std::int64_t, std::string, std::vector<std::int64_t>, Promise, Hint> value;
  bool operator==(const Attribute&) const = default;
};

}  // namespace tilework::ir
