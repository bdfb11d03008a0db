#include "inspect/formats/nvidia/lto_ir.h"

#include "inspect/formats/nvidia/fatbin.h"

namespace tilework::inspect {
namespace {

/// Pairs of a 16-bit tag and a 16-bit value follow the fixed header.
constexpr std::uint64_t fixed_size = 24;
constexpr std::uint64_t fixed_size_field = 12;
constexpr std::uint64_t tags_end_field = 16;
constexpr std::uint64_t longest_header = 4096;
constexpr std::uint16_t tag_architecture = 1;  // Ten times its number.
constexpr std::uint16_t tag_specific = 0x20;   // Nothing marks a family.
constexpr std::uint64_t zeros_at_end = 8;

Text target_in(const Bytes& tags) {
  Text target;
  for (std::uint64_t at = 0; at + 4 <= tags.size(); at += 4) {
    const std::uint16_t value = tags.u16(at + 2);
    if (tags.u16(at) == tag_architecture) target = text("sm_{}", value / 10);
    if (tags.u16(at) == tag_specific && target && value != 0) *target += 'a';
  }
  return target;
}

}  // namespace

bool looks_like_lto_ir(const Bytes& head) {
  return head.size() > fixed_size && head.view().starts_with(lto_ir_magic) && head.u8(4) == 1 &&
         head.u16(fixed_size_field) == fixed_size && head.u32(tags_end_field) > fixed_size &&
         head.u32(tags_end_field) < longest_header;
}

Taken list_lto_ir(Part& self, const Region& region) {
  const std::uint64_t tags_end = region.read(tags_end_field, 4, "its header").u32(0);
  self.object.target = target_in(region.read(0, tags_end, "its header").from(fixed_size));
  self.limit(Inspection::Opaque, std::string(opaque_reason));
  std::uint64_t end = tags_end;
  std::uint64_t zeros = 0;
  bool meets_another = false;
  region.from(end).stream([&](Bytes piece) {
    for (std::uint64_t at = 0; at < piece.size() && zeros < zeros_at_end; ++at, ++end) {
      meets_another = piece.view()[at] == lto_ir_magic[0] && looks_like_lto_ir(piece.from(at));
      if (meets_another) return false;
      zeros = piece.u8(at) == 0 ? zeros + 1 : 0;
    }
    return zeros < zeros_at_end;
  });
  return {zeros < zeros_at_end ? end : end - zeros};
}

}  // namespace tilework::inspect
