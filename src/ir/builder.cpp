#include "ir/builder.h"

#include <cmath>
#include <utility>

#include "ir/semantics.h"

namespace tilework::ir {

Op make_op(Kernel& kernel, Opcode opcode, const std::vector<Type>& results,
           std::vector<Values> operands, const Origin& at) {
  Op op{.opcode = opcode, .operands = std::move(operands), .at = at};
  op.operands.resize(op.info().operands.size());
  for (Values& group : op.operands) std::erase(group, Value{});
  for (const Type& type : results) op.results.push_back(kernel.add_value(type));
  return op;
}

Value Builder::parameter(Type type) {
  return kernel_.body.arguments.emplace_back(kernel_.add_value(std::move(type)));
}

Op& Builder::op(Opcode opcode, const std::vector<Type>& results, std::vector<Values> operands,
                std::vector<Attribute> attributes) {
  Op& added = region_->ops.emplace_back(make_op(kernel_, opcode, results, std::move(operands), at));
  added.attributes = std::move(attributes);
  return added;
}

Region Builder::region(const std::vector<Type>& arguments,
                       const std::function<void(const Values&)>& fill) {
  Region inner;
  for (const Type& argument : arguments) inner.arguments.push_back(kernel_.add_value(argument));
  Region* const outer = std::exchange(region_, &inner);
  const Origin outer_at = at;
  fill(inner.arguments);
  region_ = outer;
  at = outer_at;
  return inner;
}

bool Builder::terminated() const {
  return !region_->ops.empty() && region_->ops.back().info().op_class == OpClass::Terminator;
}

Value Builder::constant(const Type& type, Bits bits) {
  const Value value =
      op(Opcode::Constant, {type}, {}, {{Attr::Value, static_cast<std::int64_t>(bits)}}).result();
  constants_.emplace(value.id, bits);
  return value;
}

Value Builder::integer(std::int64_t value, Scalar element, Shape shape) {
  return constant(Type::tile(element, std::move(shape)), integer_bits(value, element));
}

Value Builder::number(double value, Scalar element, const Shape& shape) {
  if (!is_float(element)) return integer(static_cast<std::int64_t>(value), element, shape);
  if (element == Scalar::TF32) return convert(number(value, Scalar::F32, shape), element);
  return constant(Type::tile(element, shape), float_bits(value, element));
}

Value Builder::like(Value other, double value) {
  return number(value, type(other).element, type(other).shape);
}

std::optional<std::int64_t> Builder::known(Value value) const {
  const auto found = constants_.find(value.id);
  if (found == constants_.end() || is_float(type(value).element)) return std::nullopt;
  return signed_value(found->second, type(value).element);
}

Value Builder::unary(Opcode opcode, Value source) {
  return op(opcode, {type(source)}, {{source}}).result();
}

std::optional<Value> Builder::fold(Opcode opcode, Value lhs, Value rhs) {
  const std::optional<std::int64_t> a = known(lhs);
  const std::optional<std::int64_t> b = known(rhs);
  const bool divides = opcode == Opcode::DivI || opcode == Opcode::RemI;
  if (a && b && !(divides && *b == 0)) {
    return constant(type(lhs), integer_op(opcode, constants_[lhs.id], constants_[rhs.id],
                                          type(lhs).element, true));
  }
  std::int64_t neutral = 0;
  switch (opcode) {
    case Opcode::MulI:
    case Opcode::DivI: neutral = 1; break;
    case Opcode::AndI: neutral = -1; break;
    case Opcode::AddI:
    case Opcode::SubI:
    case Opcode::OrI: break;
    default: return std::nullopt;
  }
  if (b == neutral) return lhs;
  if (a == neutral && opcode != Opcode::SubI && opcode != Opcode::DivI) return rhs;
  return std::nullopt;
}

Value Builder::binary(Opcode opcode, Value lhs, Value rhs, std::vector<Attribute> attributes) {
  if (attributes.empty() && info(opcode).op_class == OpClass::IntegerMap) {
    if (const std::optional<Value> folded = fold(opcode, lhs, rhs)) return *folded;
  }
  return op(opcode, {type(lhs)}, {{lhs}, {rhs}}, std::move(attributes)).result();
}

Value Builder::add(Value lhs, Value rhs) {
  return binary(is_float(type(lhs).element) ? Opcode::AddF : Opcode::AddI, lhs, rhs);
}

Value Builder::subtract(Value lhs, Value rhs) {
  return binary(is_float(type(lhs).element) ? Opcode::SubF : Opcode::SubI, lhs, rhs);
}

Value Builder::multiply(Value lhs, Value rhs) {
  return binary(is_float(type(lhs).element) ? Opcode::MulF : Opcode::MulI, lhs, rhs);
}

Value Builder::compare(Predicate predicate, Value lhs, Value rhs, bool is_signed) {
  const Scalar element = type(lhs).element;
  const Type result = Type::tile(Scalar::I1, type(lhs).shape);
  const Attribute which{Attr::Predicate, static_cast<std::int64_t>(predicate)};
  if (is_float(element)) {
    const Attribute ordered{Attr::Ordered, predicate != Predicate::Ne};
    return op(Opcode::CmpF, {result}, {{lhs}, {rhs}}, {which, ordered}).result();
  }
  if (known(lhs) && known(rhs)) {
    const bool holds =
        compare_integers(predicate, constants_[lhs.id], constants_[rhs.id], element, is_signed);
    return constant(result, holds ? 1 : 0);
  }
  return op(Opcode::CmpI, {result}, {{lhs}, {rhs}}, {which, {Attr::Signed, is_signed}}).result();
}

Value Builder::select(Value condition, Value lhs, Value rhs) {
  if (const std::optional<std::int64_t> chosen = known(condition)) return *chosen != 0 ? lhs : rhs;
  return op(Opcode::Select, {type(lhs)}, {{condition}, {lhs}, {rhs}}).result();
}

Value Builder::convert(Value source, Scalar element) {
  const Scalar from = type(source).element;
  if (from == element) return source;
  const Type result = Type::tile(element, type(source).shape);
  if (element == Scalar::I1) {
    const auto boolean = widened_booleans_.find(source.id);
    if (boolean != widened_booleans_.end()) return boolean->second;
    if (from == Scalar::TF32) source = convert(source, Scalar::F32);  // It has no arithmetic.
    return compare(Predicate::Ne, source, like(source, 0));
  }
  if (is_float(from)) {
    if (element == Scalar::I32 && constants_.contains(source.id)) {
      const double value = float_value(constants_[source.id], from);
      if (std::abs(value) <= INT32_MAX) return number(value, element, result.shape);
    }
    return op(is_float(element) ? Opcode::FToF : Opcode::FToI, {result}, {{source}}).result();
  }
  if (const std::optional<std::int64_t> value = known(source)) {
    const std::int64_t exact = from == Scalar::I1 ? -*value : *value;
    if (!is_float(element)) return integer(exact, element, result.shape);
    if (from != Scalar::I64) return number(static_cast<double>(exact), element, result.shape);
  }
  const Attribute sign{Attr::Signed, from != Scalar::I1};
  if (is_float(element)) return op(Opcode::IToF, {result}, {{source}}, {sign}).result();
  if (bit_width(element) < bit_width(from)) {
    return op(Opcode::TruncI, {result}, {{source}}).result();
  }
  const Value widened = op(Opcode::ExtI, {result}, {{source}}, {sign}).result();
  if (from == Scalar::I1) widened_booleans_.emplace(widened.id, source);
  return widened;
}

Value Builder::iota(std::int64_t count, Scalar element) {
  return op(Opcode::Iota, {Type::tile(element, {count})}).result();
}

Value Builder::reshape(Value source, const Shape& shape) {
  if (type(source).shape == shape) return source;
  const Type result = type(source).with_shape(shape);
  if (constants_.contains(source.id)) return constant(result, constants_[source.id]);
  return op(Opcode::Reshape, {result}, {{source}}).result();
}

Value Builder::broadcast(Value source, const Shape& shape) {
  Shape padded = type(source).shape;
  if (padded == shape) return source;
  const Type result = type(source).with_shape(shape);
  if (constants_.contains(source.id)) return constant(result, constants_[source.id]);
  padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  const Value ranked = reshape(source, padded);
  return padded == shape ? ranked : op(Opcode::Broadcast, {result}, {{ranked}}).result();
}

Value Builder::offset(Value pointers, Value elements) {
  const Value spread = broadcast(pointers, type(elements).shape);
  if (known(elements) == 0) return spread;
  return op(Opcode::Offset, {type(spread)}, {{spread}, {elements}}).result();
}

Value Builder::reduce(Value source, std::size_t axis, Bits identity,
                      const std::function<Value(Value, Value)>& combine) {
  const Type element = type(source).with_shape({});
  Region body = region({element, element}, [&](const Values& pair) {
    op(Opcode::Yield, {}, {{combine(pair[1], pair[0])}});
  });
  Shape shape = type(source).shape;
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  Op& added = op(Opcode::Reduce, {element.with_shape(shape)}, {{source}},
                 {{Attr::Dimension, static_cast<std::int64_t>(axis)},
                  {Attr::Identities, Shape{static_cast<std::int64_t>(identity)}}});
  added.regions.push_back(std::move(body));
  return added.result();
}

void Builder::check(Value condition, std::string message, std::string detail, Values details) {
  if (known(condition).value_or(0) != 0) return;
  op(Opcode::Assert, {}, {{condition}, std::move(details)},
     {{Attr::Message, std::move(message)}, {Attr::Detail, std::move(detail)}});
}

}  // namespace tilework::ir
