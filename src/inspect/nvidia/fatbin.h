// NVIDIA's container of cubins, PTX and other code.
#pragma once

#include "inspect/part.h"

namespace tilework::inspect {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

bool looks_like_fatbin(const Bytes& head);
/// Lists the fatbin at the start of the region. A damaged entry costs only itself.
Taken list_fatbin(Part& self, const Region& region);

}  // namespace tilework::inspect
