// Which memory each pointer and view can reach, so that accesses can be told apart.
#pragma once

#include <set>

#include "ir/module.h"

namespace tilework::ir {

class MemoryRoots {
 public:
  explicit MemoryRoots(const Kernel& kernel);

  /// The parameter, alloca or global that a memory op accesses. If some access in the kernel
  /// cannot be traced, every access has the same root: a false Value.
  Value root(const Op& access) const { return resolved(roots_[access.operand(Role::Address).id]); }

  bool is_read(Value origin) const { return read_.contains(resolved(origin)); }
  bool is_written(Value origin) const { return written_.contains(resolved(origin)); }

 private:
  Value resolved(Value origin) const { return traced_ ? origin : Value{}; }

  Values roots_;
  bool traced_ = true;
  std::set<Value> read_;
  std::set<Value> written_;
};

}  // namespace tilework::ir
