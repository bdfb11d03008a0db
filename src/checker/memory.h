// The memory that a kernel may touch, and the ops that touch it.
#pragma once

#include <map>

#include "checker/tile.h"

namespace tilework::checker {

class Memory {
 public:
  /// Makes the array accessible, and returns its address.
  ir::Bits add(const Array& array);
  void remove(ir::Bits address) { arrays_.erase(address); }

  /// Runs a load, a store or an atomic, and returns what it read.
  /// Throws Fault at an element that lies in no array.
  Tile access(const Operands& in) const;

 private:
  std::byte* locate(ir::Bits address, std::size_t size, std::size_t element) const;

  std::map<ir::Bits, Array> arrays_;
};

Tile make_tensor_view(const Operands& in);

}  // namespace tilework::checker
