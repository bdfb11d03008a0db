#include "coreml/floats/operators.h"

namespace tilework::coreml {

Var real(Builder& b, double value, Var like) {
  return b.constant(Array::real(value).converted(b.element(like)));
}

Var padded_with(Builder& b, Var x, const Shape& padding, Var value) {
  Shape shape = b.shape(x);
  const std::size_t first = shape.size() - padding.size() / 2;
  for (std::size_t i = 0; i < padding.size(); ++i) shape[first + i / 2] += padding[i];
  if (shape == b.shape(x)) return x;
  return b.op("pad",
              {{"x", {x}},
               {"pad", {b.integers(padding)}},
               {"mode", {b.string("constant")}},
               {"constant_val", {value}}},
              b.element(x), shape);
}

}  // namespace tilework::coreml
