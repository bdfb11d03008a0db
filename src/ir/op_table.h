// What is known of each op. The bytecode writer, the printer and the verifier all draw on this.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tilework::ir {

/// A Tile IR bytecode version. The value is the minor number.
enum class Version : std::uint8_t { V13_1 = 1, V13_2, V13_3, V13_4 };
inline constexpr int major_version = 13;
std::string to_string(Version version);

enum class Opcode : std::uint8_t {
#define OP(enumerator, ...) enumerator,
#include "ir/ops.def"
#undef OP
};

enum class OpClass : std::uint8_t {
  FloatMap,    ///< Element-wise; operands and result have one float type.
  IntegerMap,  ///< Element-wise; operands and result have one integer type.
  Map,         ///< Element-wise, with a typing rule of its own.
  Pure,
  Allocate,
  Read,
  Write,
  Update,  ///< Reads and writes.
  Output,
  Check,
  Control,
  Terminator,
};

enum class Attr : std::uint8_t {
  FlushToZero,
  PropagateNan,
  UnsignedCompare,
  Saturating,
  FastAccumulate,
  Shared,
  Rounding,
  Overflow,
  Signed,
  RhsSigned,
  Predicate,
  Ordered,
  MemoryOrder,
  Scope,
  Mode,
  Dimension,
  Count,
  Alignment,
  Message,
  Symbol,
  Detail,  ///< For an assert on the CPU: more text, with a `{}` for each of Role::Details.
  Value,   ///< The bits that fill a constant.
  Permutation,
  Identities,
  DivisibleBy,
  Hints,
  InBounds,
};

// The values of these are the bytecode's.
enum class Predicate : std::uint8_t { Eq, Ne, Lt, Le, Gt, Ge };
enum class AtomicMode : std::uint8_t { Add = 3, AddF = 4 };

enum class Encoding : std::uint8_t {
  Flag,  ///< A bit of the op's flags.
  Enum,
  Integer,
  String,
  Constant,
  IntegerList,
  Identities,
  DivisibleBy,
  Hints,
  InBounds,
  HostOnly,  ///< Not part of Tile IR, and not written.
};

struct AttrInfo {
  std::string_view name;
  Encoding encoding;
  std::vector<std::string_view> enumerators;
};

struct AttrSpec {
  Attr key;
  std::int64_t default_value = 0;
  bool fixed = false;     ///< The back ends implement only the default, so no op may set it.
  bool optional = false;  ///< A flag bit says whether it is present.
  Version since = Version::V13_1;
};

enum class Role : std::uint8_t {
  Source,
  Lhs,
  Rhs,
  Accumulator,
  Condition,
  Address,  ///< A pointer tile or a view.
  Mask,
  Padding,
  Token,
  Indices,
  Extents,
  Strides,
  Lower,
  Upper,
  Step,
  Items,
  Details,
};

enum class Arity : std::uint8_t { One, Optional, Variadic, HostOnly };

struct OperandSpec {
  Role role;
  Arity arity = Arity::One;
};

struct OpInfo {
  static constexpr int any_results = -1;

  std::string_view name;
  std::uint32_t code;
  Version since;
  OpClass op_class;
  int results;
  std::vector<AttrSpec> attributes;
  std::vector<OperandSpec> operands;

  bool is_elementwise() const { return op_class <= OpClass::Map; }
  bool is_pure() const { return op_class <= OpClass::Pure; }
  bool reads() const { return op_class == OpClass::Read || op_class == OpClass::Update; }
  bool writes() const { return op_class == OpClass::Write || op_class == OpClass::Update; }
  /// Such an op takes an optional token, and its last result is one.
  bool is_token_ordered() const { return reads() || writes() || op_class == OpClass::Output; }
};

const OpInfo& info(Opcode opcode);
const AttrInfo& info(Attr attribute);
std::span<const OpInfo> all_ops();

}  // namespace tilework::ir
