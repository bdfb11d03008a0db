// What points at the containers in an ELF host's sections.
#pragma once

#include "inspect/formats/elf.h"

namespace tilework::inspect::pruning {

/// All offsets count from the start of the ELF.
struct Reference {
  std::uint64_t target = 0;
  /// It is the pointer in a record by which the runtime registers the container.
  bool is_wrapper = false;
  bool is_debug = false;
  /// Where the address is written, as a relocation's addend and as the pointer itself.
  Count addend_field, pointer_field;
};

/// Why the references in this file cannot all be found, if they cannot.
Text why_not_understood(const Elf& elf);

/// Every relocation that leads into these sections, and each pointer or instruction that gives one
/// of `starts`, which must be sorted.
std::vector<Reference> references_to(const Elf& elf, std::span<const ElfSection* const> sections,
                                     std::span<const std::uint64_t> starts);

}  // namespace tilework::inspect::pruning
