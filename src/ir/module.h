// CUDA Tile IR in memory: modules of kernels, in SSA form with structured regions.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/op_table.h"
#include "ir/type.h"
#include "support/source.h"

namespace tilework::ir {

/// An index into its kernel's `types`.
struct Value {
  static constexpr std::uint32_t none = UINT32_MAX;
  std::uint32_t id = none;

  explicit operator bool() const { return id != none; }
  auto operator<=>(const Value&) const = default;
};
using Values = std::vector<Value>;

struct Attribute {
  Attr key;
  std::variant<std::int64_t, std::string, std::vector<std::int64_t>> value;
  bool operator==(const Attribute&) const = default;
};

struct Op;

/// One block of ops, of which the last is a terminator.
struct Region {
  Values arguments;
  std::vector<Op> ops;
};

struct Op {
  Opcode opcode;
  std::vector<Values> operands;       ///< One group for each OperandSpec in the op table.
  std::vector<Attribute> attributes;  ///< Those that are absent have the table's default.
  Values results;
  std::vector<Region> regions;
  Position at;

  const OpInfo& info() const { return ir::info(opcode); }

  /// Empty if the op has no operands in this role.
  const Values& group(Role role) const;
  Values& mutable_group(Role role);
  /// A false Value if there is none.
  Value operand(Role role) const;
  Values all_operands() const;
  Value result() const { return results.front(); }

  std::int64_t integer(Attr key) const;
  bool flag(Attr key) const { return integer(key) != 0; }
  const std::string& string(Attr key) const;
  const std::vector<std::int64_t>& list(Attr key) const;

  bool is_loop() const { return opcode == Opcode::For || opcode == Opcode::Loop; }
  /// The arguments of a loop's body that pass from one iteration to the next.
  std::span<const Value> carried() const;
};

/// An entry point. Its parameters are the arguments of its body.
struct Kernel {
  std::string name;
  Position at;
  Region body;
  std::deque<Type> types;  ///< A deque, so that adding a value leaves references valid.

  const Type& type(Value value) const { return types[value.id]; }
  Value add_value(Type type);
};

/// A one-dimensional array that kernels reach through `get_global`.
struct Global {
  std::string name;
  Scalar element;
  std::vector<Bits> values;

  Array to_array() const;
};

struct Module {
  std::vector<Global> globals;
  std::vector<Kernel> kernels;
  std::shared_ptr<const Source> source;  ///< What positions refer to; may be null.

  std::size_t global_index(std::string_view name) const;
  /// An error at a position in the source.
  Error error(Position at, std::string message) const;
};

/// Visits every op in text order, a parent before its regions.
void walk(const Region& region, const std::function<void(const Op&)>& visit);
void walk_mutable(Region& region, const std::function<void(Op&)>& visit);

/// The op that defines each value, by id; null for region arguments.
std::vector<const Op*> defining_ops(const Kernel& kernel);

bool contains(const Kernel& kernel, Opcode opcode);

}  // namespace tilework::ir
