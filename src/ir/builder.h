// Appends ops to a kernel, working out result types and folding integer constants on the way.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/module.h"

namespace tilework::ir {

/// An op with every operand group of its table entry, and new values for its results.
Op make_op(Kernel& kernel, Opcode opcode, const std::vector<Type>& results,
           std::vector<Values> operands, const Origin& at);

class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel), region_(&kernel.body) {}

  /// The position given to the ops that follow.
  Origin at;

  const Type& type(Value value) const { return kernel_.type(value); }
  Value parameter(Type type);

  /// Trailing operand groups may be left out. The reference lasts until the next op is added.
  Op& op(Opcode opcode, const std::vector<Type>& results, std::vector<Values> operands = {},
         std::vector<Attribute> attributes = {});
  /// Builds a region for the op that is added next. `fill` must add a terminator.
  Region region(const std::vector<Type>& arguments, const std::function<void(const Values&)>& fill);
  bool terminated() const;
  void append(Op made) { region_->ops.push_back(std::move(made)); }

  Value constant(const Type& type, Bits bits);
  Value integer(std::int64_t value, Scalar element = Scalar::I32, Shape shape = {});
  /// The value in the same type and shape as `other`.
  Value like(Value other, double value);
  Value number(double value, Scalar element, const Shape& shape = {});
  /// The signed value of an integer constant.
  std::optional<std::int64_t> known(Value value) const;

  Value unary(Opcode opcode, Value source);
  Value binary(Opcode opcode, Value lhs, Value rhs, std::vector<Attribute> attributes = {});
  Value add(Value lhs, Value rhs);
  Value subtract(Value lhs, Value rhs);
  Value multiply(Value lhs, Value rhs);
  /// As in C: a NaN is unequal to everything, and otherwise compares false.
  Value compare(Predicate predicate, Value lhs, Value rhs, bool is_signed = true);
  Value select(Value condition, Value lhs, Value rhs);
  /// Converts numerically: integers are signed, true is 1, and non-zero is true.
  Value convert(Value source, Scalar element);

  Value iota(std::int64_t count, Scalar element = Scalar::I32);
  Value reshape(Value source, const Shape& shape);
  /// By NumPy's rules: axes are matched from the last.
  Value broadcast(Value source, const Shape& shape);
  Value offset(Value pointers, Value elements);
  /// Combines the elements along an axis, which the result lacks.
  Value reduce(Value source, std::size_t axis, Bits identity,
               const std::function<Value(Value, Value)>& combine);

  /// Asserts, unless the condition is known to hold. See Attr::Detail.
  void check(Value condition, std::string message, std::string detail = {}, Values details = {});

 private:
  std::optional<Value> fold(Opcode opcode, Value lhs, Value rhs);

  Kernel& kernel_;
  Region* region_;
  std::unordered_map<std::uint32_t, Bits> constants_;
  std::unordered_map<std::uint32_t, Value> widened_booleans_;
};

}  // namespace tilework::ir
