// Packs the containers of an ELF host, and cuts the freed bytes out of its file. No host code or
// data changes its address.
#pragma once

#include "inspect/analyses/prune/containers.h"
#include "inspect/formats/elf.h"

namespace tilework::inspect::pruning {

struct SectionSlots {
  const ElfSection* section;
  std::vector<Slot> slots;
};

/// Pins each slot to which anything but wrappers refer. Unset if nothing can then shrink. Throws
/// Error if the file cannot safely be rewritten.
std::optional<Splice> rewrite_elf(const Elf& elf, std::vector<SectionSlots>& sections);

/// Where in the file each wrapper leads, in the order of the wrappers.
std::vector<std::uint64_t> wrapped_offsets(const Elf& elf, std::span<const SectionSlots> sections);

}  // namespace tilework::inspect::pruning
