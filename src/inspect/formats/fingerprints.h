// Hashes of kernels' code, by which equal code is known under any name.
#pragma once

#include "inspect/formats/payload_facts.h"

namespace tilework::inspect {

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed = 0);

/// For the kernels that have been read. One whose code cannot be found gets none.
void set_fingerprints(PayloadFacts& facts);

}  // namespace tilework::inspect
