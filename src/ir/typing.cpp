#include "ir/typing.h"

#include <algorithm>
#include <bit>

#include "ir/semantics.h"

namespace tilework::ir {
namespace {

using Fault = std::string_view;

Fault unless(bool holds, Fault fault) { return holds ? Fault{} : fault; }

bool is_number(const Type& type) { return type.is_tile() && !type.pointer; }
bool is_integer(const Type& type) { return is_number(type) && !is_float(type.element); }
bool is_real(const Type& type) { return is_number(type) && is_float(type.element); }
bool is_arithmetic(const Type& type) { return is_real(type) && type.element != Scalar::TF32; }
bool is_index(const Type& type) { return is_integer(type) && type.is_scalar(); }
bool is_mask(const Type& type, const Shape& shape) { return type == Type::tile(Scalar::I1, shape); }

class Rules {
 public:
  Rules(const Module& module, const Kernel& kernel, const Op& op)
      : module_(module), kernel_(kernel), op_(op) {}

  Fault check() const {
    if (op_.info().is_elementwise()) return elementwise();
    if (op_.info().is_token_ordered()) return token_ordered();
    switch (op_.opcode) {
      case Opcode::Constant:
        return unless(is_number(result()) && result().element != Scalar::TF32,
                      "must give numbers other than tf32");
      case Opcode::Iota:
        return unless(is_integer(result()) && result().shape.size() == 1,
                      "must give a one-dimensional integer tile");
      case Opcode::GetGlobal: {
        const std::size_t index = module_.global_index(op_.string(Attr::Symbol));
        return unless(index < module_.globals.size() &&
                          result() == Type::pointers(module_.globals[index].element),
                      "must name a global and give a pointer to its elements");
      }
      case Opcode::GetTileBlockId:
      case Opcode::GetNumTileBlocks:
        return unless(all_are(op_.results, Type::tile(Scalar::I32)), "must give i32 scalars");
      case Opcode::Assume:
        return unless(result() == of(Role::Source) && result().is_scalar() && !is_real(result()),
                      "must pass on an integer or pointer scalar");
      case Opcode::Alloca:
        return unless(result().is_scalar() && result().pointer && op_.integer(Attr::Count) > 0,
                      "must give a pointer to at least one element");
      case Opcode::Assert: return assertion();
      case Opcode::If:
        return unless(is_mask(of(Role::Condition), {}), "needs an i1 scalar condition");
      case Opcode::For:
        return unless(is_index(of(Role::Lower)) && of(Role::Lower) == of(Role::Upper) &&
                          of(Role::Lower) == of(Role::Step),
                      "needs bounds and a step of one integer scalar type");
      case Opcode::Broadcast:
      case Opcode::Reshape:
      case Opcode::Permute:
      case Opcode::Extract: return rearrangement();
      case Opcode::Reduce: return reduction();
      case Opcode::MmaF:
      case Opcode::MmaI: return matrix_product();
      case Opcode::MakeTensorView: return tensor_view();
      case Opcode::MakePartitionView:
        return unless(
            result().kind == Type::Kind::PartitionView && result().tensor() == of(Role::Address),
            "must partition its operand");
      case Opcode::MakeToken: return unless(result().is_token(), "must give a token");
      case Opcode::JoinTokens:
        return unless(op_.group(Role::Items).size() > 1 && result().is_token() &&
                          all_are(op_.group(Role::Items), Type::token()),
                      "must join two or more tokens");
      default: return {};
    }
  }

 private:
  const Type& of(Role role) const { return kernel_.type(op_.operand(role)); }
  const Type& result() const { return kernel_.type(op_.result()); }

  template <typename Test>
  bool all(const Values& values, const Test& test) const {
    return std::ranges::all_of(values, [&](Value value) { return test(kernel_.type(value)); });
  }

  bool all_are(const Values& values, const Type& expected) const {
    return all(values, [&](const Type& type) { return type == expected; });
  }

  bool indexes(const Shape& shape) const {
    return op_.group(Role::Indices).size() == shape.size() &&
           all(op_.group(Role::Indices), is_index);
  }

  Fault elementwise() const {
    const Values operands = op_.all_operands();
    if (!all(operands, [&](const Type& t) { return t.is_tile() && t.shape == result().shape; })) {
      return "needs tiles of one shape";
    }
    const Type& first = kernel_.type(operands.front());
    const bool compares = all_are(operands, first) && is_mask(result(), first.shape);
    const int growth = bit_width(result().element) - bit_width(first.element);
    const bool integers = is_integer(first) && is_integer(result());
    switch (op_.opcode) {
      case Opcode::CmpF:
        return unless(compares && is_arithmetic(first), "must compare like floats");
      case Opcode::CmpI: return unless(compares && is_integer(first), "must compare like integers");
      case Opcode::ExtI: return unless(integers && growth > 0, "must widen an integer");
      case Opcode::TruncI: return unless(integers && growth < 0, "must narrow an integer");
      case Opcode::FToF:
        return unless(is_real(first) && is_real(result()) && first != result(),
                      "must change a float's type");
      case Opcode::FToI:
        return unless(is_real(first) && is_integer(result()), "must make an integer of a float");
      case Opcode::IToF:
        return unless(is_integer(first) && is_real(result()), "must make a float of an integer");
      case Opcode::Select:
        return unless(is_mask(first, result().shape) && of(Role::Lhs) == result() &&
                          of(Role::Rhs) == result(),
                      "needs an i1 condition and two choices of the result's type");
      case Opcode::Offset:
        return unless(first.pointer && first == result() && is_integer(of(Role::Rhs)),
                      "must add integers to pointers");
      default: break;
    }
    if (op_.info().op_class == OpClass::FloatMap) {
      return unless(all_are(operands, result()) && is_arithmetic(first), "needs one float type");
    }
    return unless(all_are(operands, result()) && is_integer(first), "needs one integer type");
  }

  Fault token_ordered() const {
    if (!kernel_.type(op_.results.back()).is_token() ||
        !all_are(op_.group(Role::Token), Type::token())) {
      return "must take and give tokens";
    }
    if (op_.opcode == Opcode::Print) return print();
    const Type& address = of(Role::Address);
    const Type data = Type::tile(address.element, address.shape);
    if ((op_.info().reads() && result() != data) || !all_are(op_.group(Role::Source), data) ||
        !all_are(op_.group(Role::Padding), data)) {
      return "must move a tile of its address's element type and shape";
    }
    if (op_.opcode == Opcode::LoadView || op_.opcode == Opcode::StoreView) {
      return unless(address.kind == Type::Kind::PartitionView && indexes(address.shape),
                    "needs a partition view and one integer scalar for each axis");
    }
    if (op_.opcode == Opcode::AtomicRmw) {
      const AtomicMode mode = is_float(data.element) ? AtomicMode::AddF : AtomicMode::Add;
      const bool known_type = data.element == Scalar::F16 || bit_width(data.element) >= 32;
      if (op_.integer(Attr::Mode) != static_cast<std::int64_t>(mode) || !known_type) {
        return "must add i32, i64, f16, f32 or f64 elements";
      }
    }
    return unless(
        address.pointer && all_are(op_.group(Role::Mask), Type::tile(Scalar::I1, data.shape)),
        "needs pointers, and a mask of their shape");
  }

  Fault print() const {
    std::string expected;
    for (const Value item : op_.group(Role::Items)) {
      expected += is_real(kernel_.type(item)) ? 'f' : 'd';
    }
    return unless(all(op_.group(Role::Items), is_number) &&
                      print_conversions(op_.string(Attr::Message)) == expected,
                  "needs one %d for each integer operand and one %f for each float");
  }

  Fault assertion() const {
    const Shape& shape = of(Role::Condition).shape;
    std::size_t holes = 0;
    const std::string& detail = op_.string(Attr::Detail);
    for (std::size_t i = 0; (i = detail.find("{}", i)) != std::string::npos; ++i) ++holes;
    return unless(is_mask(of(Role::Condition), shape) && op_.group(Role::Details).size() == holes &&
                      all(op_.group(Role::Details),
                          [&](const Type& t) { return is_integer(t) && t.shape == shape; }),
                  "needs an i1 condition, and an integer of its shape for each {}");
  }

  Fault rearrangement() const {
    const Shape& from = of(Role::Source).shape;
    const Shape& to = result().shape;
    if (!result().is_tile() || of(Role::Source).with_shape(to) != result()) {
      return "must keep a tile's element type";
    }
    switch (op_.opcode) {
      case Opcode::Reshape:
        return unless(element_count(from) == element_count(to), "must keep the element count");
      case Opcode::Broadcast:
        return unless(std::ranges::equal(from, to, [](auto a, auto b) { return a == b || a == 1; }),
                      "may only stretch axes of extent 1");
      case Opcode::Extract:
        return unless(indexes(from) && std::ranges::equal(from, to, std::greater_equal()),
                      "must index a smaller tile of the same rank");
      default: break;
    }
    const Shape& order = op_.list(Attr::Permutation);
    bool valid = order.size() == from.size() && to.size() == from.size();
    for (std::size_t axis = 0; valid && axis < from.size(); ++axis) {
      valid = order[axis] >= 0 && order[axis] < std::ssize(from) &&
              std::ranges::count(order, order[axis]) == 1 && to[axis] == from[order[axis]];
    }
    return unless(valid, "must reorder its operand's axes");
  }

  Fault reduction() const {
    if (op_.group(Role::Items).size() != 1 || op_.results.size() != 1 ||
        op_.list(Attr::Identities).size() != 1) {
      return "must reduce one tile";
    }
    Type reduced = of(Role::Items);
    const std::int64_t axis = op_.integer(Attr::Dimension);
    if (!is_number(reduced) || axis < 0 || axis >= std::ssize(reduced.shape)) {
      return "must name an axis of a tile of numbers";
    }
    reduced.shape.erase(reduced.shape.begin() + axis);
    const bool simple = std::ranges::all_of(op_.regions.front().ops, [](const Op& inner) {
      return inner.info().is_elementwise() || inner.opcode == Opcode::Constant ||
             inner.opcode == Opcode::Yield;
    });
    return unless(result() == reduced && simple, "must drop that axis, with an element-wise body");
  }

  Fault matrix_product() const {
    const Type& a = of(Role::Lhs);
    const Type& c = result();
    const std::size_t rank = c.shape.size();
    if (!is_number(a) || a.shape.size() != rank || rank < 2 || rank > 3) {
      return "needs tiles of 2 or 3 dimensions";
    }
    Shape a_shape = c.shape;
    Shape b_shape = c.shape;
    a_shape[rank - 1] = b_shape[rank - 2] = a.shape.back();
    if (a.shape != a_shape || of(Role::Rhs) != a.with_shape(b_shape) ||
        of(Role::Accumulator) != c) {
      return "needs operands of m x k, k x n and m x n";
    }
    if (op_.opcode == Opcode::MmaI) {
      return unless(a.element == Scalar::I8 && c.element == Scalar::I32, "must sum i8 into i32");
    }
    return unless(is_real(a) && c.element == (a.element == Scalar::F64 ? a.element : Scalar::F32),
                  "must sum f64 into f64, or narrower floats into f32");
  }

  Fault tensor_view() const {
    const Values& extents = op_.group(Role::Extents);
    const Values& strides = op_.group(Role::Strides);
    return unless(result().kind == Type::Kind::TensorView &&
                      of(Role::Address) == Type::pointers(result().element) &&
                      std::ssize(extents) == std::ranges::count(result().extents, dynamic) &&
                      std::ssize(strides) == std::ranges::count(result().strides, dynamic) &&
                      all(extents, is_index) && all(strides, is_index),
                  "needs a pointer, and an integer scalar for each ? in its type");
  }

  const Module& module_;
  const Kernel& kernel_;
  const Op& op_;
};

}  // namespace

std::string_view type_fault(const Type& type) {
  const auto power_of_two = [](std::int64_t n) {
    return n > 0 && std::has_single_bit(static_cast<std::uint64_t>(n));
  };
  const auto positive = [](std::int64_t n) { return n > 0 || n == dynamic; };
  if (!std::ranges::all_of(type.shape, power_of_two)) return "tile extents must be powers of two";
  if (element_count(type.shape) > max_tile_elements) return "a tile holds at most 2^24 elements";
  if (!std::ranges::all_of(type.extents, positive) ||
      !std::ranges::all_of(type.strides, positive)) {
    return "a view's extents and strides must be positive";
  }
  const bool partitioned = type.kind == Type::Kind::PartitionView;
  return unless(type.extents.size() == type.strides.size() &&
                    (!partitioned || type.extents.size() == type.shape.size()),
                "a view's extents, strides and tile must have one rank");
}

std::string_view typing_fault(const Module& module, const Kernel& kernel, const Op& op) {
  return Rules(module, kernel, op).check();
}

}  // namespace tilework::ir
