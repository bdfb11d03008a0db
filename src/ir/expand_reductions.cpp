#include <algorithm>

#include "ir/builder.h"
#include "ir/passes.h"

namespace tilework::ir {
namespace {

bool has_simple_body(const Kernel& kernel, const Op& reduction) {
  return std::ranges::all_of(reduction.regions.front().ops, [&](const Op& op) {
    return op.opcode == Opcode::Yield ||
           ((op.info().is_elementwise() || op.is_splat()) && kernel.type(op.result()).is_scalar());
  });
}

class Expansion {
 public:
  Expansion(Builder& b, Op& op)
      : b_(b),
        op_(op),
        shape_(b.type(op.operand(Role::Items)).shape),
        length_(shape_[op.integer(Attr::Dimension)]),
        stride_(row_major_strides(shape_)[op.integer(Attr::Dimension)]) {}

  void run() {
    Values outputs;
    for (std::size_t i = 0; i < op_.results.size(); ++i) {
      const Type& result = b_.type(op_.results[i]);
      inputs_.push_back(b_.reshape(op_.group(Role::Items)[i], {element_count(shape_)}));
      identities_.push_back(b_.constant(result.with_shape({}), op_.list(Attr::Identities)[i]));
      outputs.push_back(b_.constant(result.with_shape({element_count(result.shape)}), 0));
    }
    outputs = repeat(element_count(shape_) / length_, outputs,
                     [&](Value line, const Values& tiles) { return combine_line(line, tiles); });
    for (std::size_t i = 0; i < outputs.size(); ++i) define(op_.results[i], outputs[i]);
  }

 private:
  /// Gives a value that exists already the elements of another.
  void define(Value value, Value elements) {
    b_.append(
        {.opcode = Opcode::Reshape, .operands = {{elements}}, .results = {value}, .at = b_.at});
  }

  Values repeat(std::int64_t count, const Values& starts,
                const std::function<Values(Value, Values)>& body) {
    std::vector<Type> types{Type::tile(Scalar::I32)};
    for (const Value start : starts) types.push_back(b_.type(start));
    const std::vector<Values> operands{
        {b_.integer(0)}, {b_.integer(count)}, {b_.integer(1)}, starts};
    Region region = b_.region(types, [&](const Values& arguments) {
      b_.op(Opcode::Continue, {}, {body(arguments[0], {arguments.begin() + 1, arguments.end()})});
    });
    Op& loop = b_.op(Opcode::For, {types.begin() + 1, types.end()}, operands);
    loop.regions.push_back(std::move(region));
    return loop.results;
  }

  Values put(const Values& scalars, Values tiles, Value index) {
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      tiles[i] = b_.op(Opcode::Insert, {b_.type(tiles[i])},
                       {{b_.reshape(scalars[i], {1})}, {tiles[i]}, {index}})
                     .result();
    }
    return tiles;
  }

  /// Returns the new running values.
  Values apply_body(const Values& running, Value index) {
    Region& body = op_.regions.front();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      define(body.arguments[2 * i], running[i]);
      const Type one = b_.type(inputs_[i]).with_shape({1});
      define(body.arguments[2 * i + 1],
             b_.op(Opcode::Extract, {one}, {{inputs_[i]}, {index}}).result());
    }
    for (Op& op : std::span(body.ops).first(body.ops.size() - 1)) b_.append(std::move(op));
    return body.ops.back().group(Role::Items);
  }

  Values combine_line(Value line, const Values& outputs) {
    const bool scans = op_.opcode == Opcode::Scan;
    const Value stride = b_.integer(stride_);
    const Value outer =
        b_.multiply(b_.binary(Opcode::DivI, line, stride), b_.integer(length_ * stride_));
    const Value first = b_.add(outer, b_.binary(Opcode::RemI, line, stride));
    Values state = identities_;
    if (scans) state.insert(state.end(), outputs.begin(), outputs.end());
    const auto tiles_of = [&](const Values& all) {
      return Values(all.begin() + std::ssize(inputs_), all.end());
    };
    state = repeat(length_, state, [&](Value step, const Values& before) {
      if (op_.flag(Attr::Reverse)) step = b_.subtract(b_.integer(length_ - 1), step);
      const Value index = b_.add(first, b_.multiply(step, stride));
      Values after = apply_body(before, index);
      for (const Value tile : put(after, tiles_of(before), index)) after.push_back(tile);
      return after;
    });
    return scans ? tiles_of(state) : put(state, outputs, line);
  }

  Builder& b_;
  Op& op_;
  Shape shape_;
  std::int64_t length_;
  std::int64_t stride_;
  Values inputs_;
  Values identities_;
};

void expand_within(Kernel& kernel, Region& region) {
  Builder b(kernel);
  region.ops = b.region({}, [&](const Values&) {
                  for (Op& op : region.ops) {
                    for (Region& inner : op.regions) expand_within(kernel, inner);
                    b.at = op.at;
                    if (op.is_reduction() && !has_simple_body(kernel, op)) {
                      Expansion(b, op).run();
                    } else {
                      b.append(std::move(op));
                    }
                  }
                }).ops;
}

}  // namespace

void expand_reductions(Kernel& kernel) { expand_within(kernel, kernel.body); }

}  // namespace tilework::ir
