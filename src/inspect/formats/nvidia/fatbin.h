// NVIDIA's container of cubins, PTX and other code.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";
/// Each entry is padded to a multiple of this.
inline constexpr std::uint64_t fatbin_alignment = 8;

/// In the container's header: the size of all its entries.
inline constexpr std::uint64_t fatbin_size_field = 8;
inline constexpr std::string_view opaque_reason =
    "opaque, since NVIDIA does not publish the encoding";

bool is_fatbin_entry(const Object& object);
/// Whether an entry's header says that it has debug information.
bool is_debug_entry(const Object& entry);

/// An ordinary entry, from the header of a member of a group and a zstd frame of its payload.
std::string zstd_entry(std::string header, std::string_view frame, std::uint64_t decoded_size);

bool looks_like_fatbin(const Bytes& head);
/// Lists the fatbin at the start of the region. A damaged entry costs only itself.
Taken list_fatbin(Part& self, const Region& region);

}  // namespace tilework::inspect
