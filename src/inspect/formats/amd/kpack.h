// ROCm's kpack archives, which hold the code objects that were split from its libraries.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

inline constexpr std::string_view kpack_magic = "KPAK";
/// The section of a library whose code has been moved to such archives.
inline constexpr std::string_view kpack_reference = ".rocm_kpack_ref";

/// Each payload is named after the binary that it came from.
void list_kpack(Part& self, const Region& region);

}  // namespace tilework::inspect
