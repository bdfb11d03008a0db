// The types of CUDA Tile IR, and the bit patterns of their elements.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tilework/array.h"

namespace tilework::ir {

/// The values are the bytecode's type tags. Integers have no sign; ops state it.
enum class Scalar : std::uint8_t { I1, I8, I16, I32, I64, F16, BF16, F32, TF32, F64 };

std::string_view name_of(Scalar scalar);
int bit_width(Scalar scalar);
/// Bytes in memory: one for i1, four for tf32.
int byte_size(Scalar scalar);
constexpr bool is_float(Scalar scalar) { return scalar >= Scalar::F16; }
/// The host array type with the same layout.
DType dtype_of(Scalar scalar);

/// One element, zero-extended. A tf32 is held as the f32 of the same value.
using Bits = std::uint64_t;

Bits integer_bits(std::int64_t value, Scalar scalar);
std::int64_t signed_value(Bits bits, Scalar scalar);
/// Rounds to nearest even.
Bits float_bits(double value, Scalar scalar);
double float_value(Bits bits, Scalar scalar);

/// In a view's shape or strides: given at run time.
inline constexpr std::int64_t dynamic = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t max_tile_elements = std::int64_t{1} << 24;

std::int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);

struct Type {
  enum class Kind : std::uint8_t { Tile, Token, TensorView, PartitionView };

  Kind kind = Kind::Tile;
  Scalar element = Scalar::I32;
  bool pointer = false;      ///< A tile of pointers to `element`.
  Shape shape;               ///< Of a tile, or of each tile of a partition view. Empty: a scalar.
  Shape extents;             ///< Of a view's tensor.
  Shape strides;             ///< Of a view's tensor, in elements.
  bool zero_padded = false;  ///< A partition view that loads zeros past its edge.

  static Type tile(Scalar element, Shape shape = {});
  static Type pointers(Scalar pointee, Shape shape = {});
  static Type token();
  static Type tensor_view(Scalar element, Shape extents, Shape strides);
  static Type partition_view(Type tensor, Shape tile, bool zero_padded);

  bool is_tile() const { return kind == Kind::Tile; }
  bool is_scalar() const { return is_tile() && shape.empty(); }
  bool is_token() const { return kind == Kind::Token; }
  /// Bytes of one element of a tile.
  int element_size() const { return pointer ? 8 : byte_size(element); }
  std::int64_t tile_bytes() const { return element_count(shape) * element_size(); }
  Type with_shape(Shape other) const;
  /// The tensor view under a partition view.
  Type tensor() const { return tensor_view(element, extents, strides); }

  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);

}  // namespace tilework::ir
