// Fatbins and bundles, written again without their unwanted images.
#pragma once

#include "inspect/analyses/prune/choice.h"
#include "inspect/analyses/prune/splice.h"
#include "inspect/io/quota.h"

namespace tilework::inspect::pruning {

/// A container's place in its file, with any header, and what may go there instead.
struct Slot {
  const Object* container;
  std::uint64_t offset, size;
  std::uint64_t alignment;
  std::optional<Splice> smaller;
  bool is_pinned = false;  ///< It must stay as it is, where it is.

  bool shrinks() const { return smaller && !is_pinned; }
  Splice content() const;
};

/// One for each child of a section, or of a file that holds only containers.
std::vector<Slot> slots_in(const Binary& binary, const Object* parent, Quota& quota);

}  // namespace tilework::inspect::pruning
