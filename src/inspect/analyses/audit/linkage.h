// What linking means for a kernel's figures: what it may call, and whether it is linked elsewhere.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "inspect/analyses/audit/containers.h"

namespace tilework::inspect::audit {

class Linkage {
 public:
  explicit Linkage(std::span<const Container> containers);

  /// Whether the kernel may call a function that has a stack frame, and so may have spills that
  /// are in no count.
  bool callees_may_spill(const Image& image, const Kernel& kernel) const;

  /// Whether the file also has what a linker made of this kernel of a link input.
  bool is_superseded(const Container& container, const Image& image, const Kernel& kernel) const;

 private:
  struct Linked {
    const Container* container;
    const Kernel* kernel;
  };

  std::unordered_set<const Image*> with_callees_;
  std::unordered_multimap<std::string_view, Linked> linked_;  ///< Those named as a link input's.
};

}  // namespace tilework::inspect::audit
