// Hashes of what a kernel's behaviour depends on, beyond its own bytes.
#pragma once

#include "inspect/formats/payload_facts.h"

namespace tilework::inspect {

/// For a cubin or a code object. Code can reach data with no trace in the tables, so every device
/// function and every initial value of the payload counts for each of its kernels.
void set_dependencies(PayloadFacts& facts);

}  // namespace tilework::inspect
