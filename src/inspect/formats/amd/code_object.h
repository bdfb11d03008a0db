// AMD's ELF of machine code, in versions 2 to 6.
#pragma once

#include "inspect/formats/elf.h"
#include "inspect/formats/payload_facts.h"

namespace tilework::inspect {

/// From v3, this follows a kernel's name in the symbol of its descriptor.
inline constexpr std::string_view descriptor_suffix = ".kd";

inline std::string_view without_descriptor(std::string_view symbol) {
  if (symbol.ends_with(descriptor_suffix)) symbol.remove_suffix(descriptor_suffix.size());
  return symbol;
}

inline std::string_view code_symbol_of(const Kernel& kernel) {
  return without_descriptor(kernel.symbol ? *kernel.symbol : kernel.name);
}

/// Unset for a processor that is not known.
Text code_object_target(Elf& elf);

void read_code_object(PayloadFacts& facts);

}  // namespace tilework::inspect
