// FFT2D and RFFT2D, as a direct transform along the rows and another down the columns.
#include <cmath>
#include <numbers>

#include "support/text.h"
#include "tosa/lowering/operators.h"

namespace tilework::tosa {
namespace {

using ir::Scalar;

/// The buffers of the real parts and, unless they are all zero, of the imaginary ones.
using Planes = std::vector<std::size_t>;

/// The cosines of the `length` angles that divide a turn evenly, and then their sines.
Array twiddles(std::int64_t length, bool inverse) {
  const Array table(DType::F32, {2, length});
  const std::span<float> values = table.elements<float>();
  for (std::int64_t i = 0; i < length; ++i) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    // At a quarter turn the result must be exact, though the angle is not.
    const auto exact = [&](double value) {
      return 4 * i % length == 0 ? std::round(value) : value;
    };
    values[i] = static_cast<float>(exact(std::cos(angle)));
    values[length + i] = static_cast<float>(exact(std::sin(inverse ? -angle : angle)));
  }
  return table;
}

/// From shape [outer, length, inner] to `shape`, which may keep fewer frequencies.
void transform(Assembly& assembly, const Operator& op, const Planes& from, const Planes& to,
               std::int64_t length, const Shape& shape) {
  Writer w(assembly, {&op});
  const bool inverse = op.attributes.inverse;
  const Tile table = w.pointer(
      assembly.derived_constant(text("{}twiddles of {}", inverse ? "inverse " : "", length),
                                Scalar::F32, [&] { return twiddles(length, inverse); }),
      Scalar::F32);
  const Space space(w, Tiling::of_runs(ir::element_count(shape), shape[shape[2] > 1 ? 2 : 1]));
  const Tiles at = space.coordinates(shape);
  const Tile zero = w.constant(0, Scalar::F32, space.tile());
  const Tiles sums = w.repeat(length, {zero, zero}, [&](Tile k, const Tiles& so_far) {
    const auto part = [&](std::size_t plane) {
      return space.gather(w.pointer(from[plane], Scalar::F32),
                          {{at[0], length * shape[2]}, {k, shape[2]}, {at[2]}});
    };
    // The length is a power of two, so a product that wraps still gives the right angle.
    const Tile angle = table.offset((at[1] * k) & (length - 1));
    const Tile cosine = w.load(angle);
    const Tile sine = w.load(angle.offset(length));
    const Tile real = part(0);
    Tiles next = {so_far[0] + real * cosine, so_far[1] - real * sine};
    if (from.size() == 1) return next;
    const Tile imaginary = part(1);
    return Tiles{next[0] + imaginary * sine, next[1] + imaginary * cosine};
  });
  for (std::size_t plane = 0; plane < 2; ++plane)
    space.store(w.pointer(to[plane], Scalar::F32), sums[plane]);
  w.finish();
}

}  // namespace

void fourier(Assembly& assembly, const Operator& op) {
  const Tensor& output = assembly.graph.output(op);
  const Shape& shape = output.shape;
  Planes inputs;
  Planes halfway;
  Planes outputs;
  for (const TensorId input : op.inputs) inputs.push_back(assembly.buffer_of(input));
  for (const TensorId result : op.outputs) {
    halfway.push_back(
        assembly.acquire("rows of " + assembly.graph.tensors[result].name, output.bytes()));
    outputs.push_back(assembly.buffer_of(result));
  }
  transform(assembly, op, inputs, halfway, assembly.graph.input(op).shape[2],
            {shape[0] * shape[1], shape[2], 1});
  transform(assembly, op, halfway, outputs, shape[1], shape);
  for (const std::size_t buffer : halfway) assembly.release(buffer);
}

}  // namespace tilework::tosa
