#include "ir/type.h"

#include <array>
#include <bit>

#include "support/error.h"
#include "support/floats.h"

namespace tilework::ir {
namespace {

struct ScalarInfo {
  std::string_view name;
  int bits;
  DType dtype;
};

const ScalarInfo& info(Scalar scalar) {
  static constexpr std::array<ScalarInfo, 10> table{{{"i1", 1, DType::Bool},
                                                     {"i8", 8, DType::I8},
                                                     {"i16", 16, DType::I16},
                                                     {"i32", 32, DType::I32},
                                                     {"i64", 64, DType::I64},
                                                     {"f16", 16, DType::F16},
                                                     {"bf16", 16, DType::BF16},
                                                     {"f32", 32, DType::F32},
                                                     {"tf32", 32, DType::F32},
                                                     {"f64", 64, DType::F64}}};
  return table[static_cast<std::size_t>(scalar)];
}

std::string extents_text(const Shape& shape, std::string_view separator) {
  return join(shape, separator,
              [](std::int64_t extent) { return extent == dynamic ? "?" : std::to_string(extent); });
}

std::string shaped(const Shape& shape, std::string_view element) {
  return text("{}{}{}", extents_text(shape, "x"), shape.empty() ? "" : "x", element);
}

}  // namespace

std::string_view name_of(Scalar scalar) { return info(scalar).name; }
int bit_width(Scalar scalar) { return info(scalar).bits; }
int byte_size(Scalar scalar) { return (bit_width(scalar) + 7) / 8; }
DType dtype_of(Scalar scalar) { return info(scalar).dtype; }

Bits integer_bits(std::int64_t value, Scalar scalar) {
  return static_cast<Bits>(value) & (~Bits{0} >> (64 - bit_width(scalar)));
}

std::int64_t signed_value(Bits bits, Scalar scalar) {
  const int unused = 64 - bit_width(scalar);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

Bits float_bits(double value, Scalar scalar) {
  switch (scalar) {
    case Scalar::F16: return to_f16(value);
    case Scalar::BF16: return to_bf16(value);
    case Scalar::TF32: return std::bit_cast<std::uint32_t>(to_tf32(value));
    case Scalar::F32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<Bits>(value);
  }
}

double float_value(Bits bits, Scalar scalar) {
  switch (scalar) {
    case Scalar::F16: return from_f16(static_cast<std::uint16_t>(bits));
    case Scalar::BF16: return from_bf16(static_cast<std::uint16_t>(bits));
    case Scalar::TF32:
    case Scalar::F32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) return INT64_MAX;
  }
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Type Type::tile(Scalar element, Shape shape) {
  return {.element = element, .shape = std::move(shape)};
}

Type Type::pointers(Scalar pointee, Shape shape) {
  return {.element = pointee, .pointer = true, .shape = std::move(shape)};
}

Type Type::token() { return {.kind = Kind::Token}; }

Type Type::tensor_view(Scalar element, Shape extents, Shape strides) {
  return {.kind = Kind::TensorView,
          .element = element,
          .extents = std::move(extents),
          .strides = std::move(strides)};
}

Type Type::partition_view(Type tensor, Shape tile, bool zero_padded) {
  tensor.kind = Kind::PartitionView;
  tensor.shape = std::move(tile);
  tensor.zero_padded = zero_padded;
  return tensor;
}

Type Type::with_shape(Shape other) const {
  Type result = *this;
  result.shape = std::move(other);
  return result;
}

std::string to_string(const Type& type) {
  const std::string_view element = name_of(type.element);
  switch (type.kind) {
    case Type::Kind::Token: return "token";
    case Type::Kind::Tile:
      return text("tile<{}>",
                  shaped(type.shape, type.pointer ? text("ptr<{}>", element) : element));
    case Type::Kind::TensorView:
      return text("tensor_view<{}, strides=[{}]>", shaped(type.extents, element),
                  extents_text(type.strides, ","));
    case Type::Kind::PartitionView:
      return text("partition_view<tile=({}), {}{}>", extents_text(type.shape, "x"),
                  type.zero_padded ? "padding_value = zero, " : "", to_string(type.tensor()));
  }
  internal_error("unknown kind of type");
}

}  // namespace tilework::ir
