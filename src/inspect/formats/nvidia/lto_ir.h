// NVIDIA's LTO-IR outside a fatbin. Only its header can be read.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

inline constexpr std::string_view lto_ir_magic = "\xED\x43\x4E\x7F";

bool looks_like_lto_ir(const Bytes& head);
/// The header states no size. What follows it looks random, so it ends at the first run of zeros.
Taken list_lto_ir(Part& self, const Region& region);

}  // namespace tilework::inspect
