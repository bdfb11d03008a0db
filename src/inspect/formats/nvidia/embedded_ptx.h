// PTX text that lies among a program's other data, with nothing to say where it starts or ends.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

/// These two take what starts with `.version`.
bool looks_like_ptx_header(const Bytes& head);
/// Compilers hold fragments and templates too, so it must parse, and define a function.
bool is_embedded_ptx(const Region& region);
/// The size of the comments and blank space with which the region ends.
std::uint64_t ptx_preamble_size(const Region& before);

Taken list_embedded_ptx(Part& self, const Region& region);

}  // namespace tilework::inspect
