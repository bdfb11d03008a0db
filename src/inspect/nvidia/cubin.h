// NVIDIA's ELF of machine code, in ABI versions 7 and 8.
#pragma once

#include "inspect/elf.h"
#include "inspect/findings.h"

namespace tilework::inspect {

/// Unset for an ABI that is not known.
Text cubin_target(Elf& elf);

void read_cubin(Findings& findings);

}  // namespace tilework::inspect
