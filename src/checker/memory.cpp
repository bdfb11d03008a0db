#include "checker/memory.h"

#include <cstring>

#include "support/text.h"

namespace tilework::checker {
namespace {

using ir::Bits;
using ir::Role;
using ir::Scalar;

/// The address of each element of an access, and whether that element takes part.
struct Lanes {
  Tile addresses;
  Tile active;
};

Lanes view_lanes(const Operands& in) {
  const ir::Type& type = in.type(Role::Address);
  const Tile& view = in[Role::Address];
  const std::size_t rank = type.shape.size();
  const std::vector<Bits> indices = in.scalars(Role::Indices);
  Lanes lanes{{view.front()}, {1}};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto size = static_cast<Bits>(type.shape[axis]);
    const Bits extent = view[1 + axis];
    const Bits stride = view[1 + rank + axis] * static_cast<Bits>(ir::byte_size(type.element));
    const Bits tiles = (extent + size - 1) / size;
    if (indices[axis] >= tiles) {
      throw Fault{text("out of bounds: the view has {} along axis {}, and the index is {}",
                       count_of(static_cast<std::int64_t>(tiles), "tile"), axis, indices[axis])};
    }
    Lanes longer;
    for (std::size_t i = 0; i < lanes.addresses.size(); ++i) {
      for (Bits at = indices[axis] * size; at < (indices[axis] + 1) * size; ++at) {
        longer.addresses.push_back(lanes.addresses[i] + at * stride);
        longer.active.push_back(at < extent ? lanes.active[i] : 0);
      }
    }
    lanes = std::move(longer);
  }
  return lanes;
}

Lanes pointer_lanes(const Operands& in) {
  const Tile& addresses = in[Role::Address];
  return {addresses, in.op.operand(Role::Mask) ? in[Role::Mask] : Tile(addresses.size(), 1)};
}

Bits sum(Bits a, Bits b, Scalar type) {
  if (!ir::is_float(type)) return a + b;
  return ir::float_bits(ir::float_value(a, type) + ir::float_value(b, type), type);
}

}  // namespace

Bits Memory::add(const Array& array) {
  const auto address = reinterpret_cast<Bits>(array.bytes().data());
  arrays_.insert_or_assign(address, array);
  return address;
}

std::byte* Memory::locate(Bits address, std::size_t size, std::size_t element) const {
  if (auto above = arrays_.upper_bound(address); above != arrays_.begin()) {
    const auto& [start, array] = *--above;
    const std::span<std::byte> bytes = array.bytes();
    if (bytes.size() >= size && address - start <= bytes.size() - size)
      return &bytes[address - start];
  }
  throw Fault{text("out of bounds: element {} of this access lies in no array", element)};
}

Tile Memory::access(const Operands& in) const {
  const ir::OpInfo& info = in.op.info();
  const Scalar type = in.type(Role::Address).element;
  const auto size = static_cast<std::size_t>(ir::byte_size(type));
  const Lanes lanes = in.type(Role::Address).is_tile() ? pointer_lanes(in) : view_lanes(in);
  const Tile* source = info.writes() ? &in[Role::Source] : nullptr;
  Tile loaded = in.op.operand(Role::Padding) ? in[Role::Padding] : Tile(lanes.addresses.size());
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    if (lanes.active[i] == 0) continue;
    std::byte* place = locate(lanes.addresses[i], size, i);
    if (info.reads()) {
      Bits old = 0;
      std::memcpy(&old, place, size);
      loaded[i] = type == Scalar::I1 && old != 0 ? 1 : old;
    }
    if (source != nullptr) {
      const Bits stored = info.reads() ? sum(loaded[i], (*source)[i], type) : (*source)[i];
      std::memcpy(place, &stored, size);
    }
  }
  return loaded;
}

Tile make_tensor_view(const Operands& in) {
  Tile view = in[Role::Address];
  for (const Role role : {Role::Extents, Role::Strides}) {
    const std::vector<Bits> given = in.scalars(role);
    auto next = given.begin();
    for (const std::int64_t size :
         role == Role::Extents ? in.result().extents : in.result().strides) {
      view.push_back(size == ir::dynamic ? *next++ : static_cast<Bits>(size));
    }
  }
  return view;
}

}  // namespace tilework::checker
