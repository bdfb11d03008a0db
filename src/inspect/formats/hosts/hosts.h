// The files that GPU code comes in. Each `list_` function adds what the region holds to `self`.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

/// Lists a file of any kind, and returns the name of its format. Damage is recorded in `self`.
std::string_view list_file(Part& self, const Region& region, Discovery& discovery);

/// Whether a file that starts so holds GPU code, or is a host or an archive that may.
bool may_hold_code(const Region& start);

void list_elf(Part& self, const Region& region, Discovery& discovery);

bool looks_like_pe(const Region& region, const Bytes& head);
bool looks_like_coff(const Region& region, const Bytes& head);
void list_coff(Part& self, const Region& region, Discovery& discovery);

inline constexpr std::string_view ar_magic = "!<arch>\n";
void list_ar(Part& self, const Region& region);

bool looks_like_zip(const Bytes& head);
/// For a zip that follows other bytes, as a script's does: where its offsets count from.
std::optional<std::uint64_t> origin_of_appended_zip(const Region& region);
void list_zip(Part& self, const Region& region);

}  // namespace tilework::inspect
