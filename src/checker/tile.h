// The interpreter's values.
#pragma once

#include <vector>

#include "ir/module.h"

namespace tilework::checker {

/// A tile's elements in row-major order; a pointer is its address. A view is its base address,
/// its extents and then its strides. A token is empty.
using Tile = std::vector<ir::Bits>;

/// Thrown inside the interpreter; the block adds where it happened.
struct Fault {
  std::string message;
};

/// An op that is being run, with the values of its kernel.
struct Operands {
  const ir::Kernel& kernel;
  const ir::Op& op;
  const std::vector<Tile>& values;

  const Tile& operator[](ir::Role role) const { return values[op.operand(role).id]; }
  const ir::Type& type(ir::Role role) const { return kernel.type(op.operand(role)); }
  const ir::Type& result() const { return kernel.type(op.result()); }
  /// A group of integer scalars, each read as unsigned.
  std::vector<ir::Bits> scalars(ir::Role role) const {
    std::vector<ir::Bits> all;
    for (const ir::Value value : op.group(role)) all.push_back(values[value.id].front());
    return all;
  }
};

/// An op for which `is_elementwise` holds.
Tile map_elements(const Operands& in);
/// broadcast, reshape, permute or extract.
Tile rearrange(const Operands& in);
Tile matrix_product(const Operands& in);

/// For each element of `shape` in row-major order, the sum of its indices times `strides`.
std::vector<std::int64_t> offsets(const Shape& shape, const Shape& strides, std::int64_t first = 0);

}  // namespace tilework::checker
