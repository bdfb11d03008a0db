#include "inspect/formats/images.h"

#include "inspect/formats/amd/code_object.h"
#include "inspect/formats/elf.h"
#include "inspect/formats/nvidia/cubin.h"
#include "inspect/formats/nvidia/fatbin.h"
#include "inspect/formats/nvidia/lto_ir.h"
#include "inspect/formats/nvidia/ptx.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

using namespace std::string_view_literals;

constexpr std::array<std::pair<std::string_view, Kind>, 4> magics{{
    {"BC\xC0\xDE", Kind::Bitcode},
    {"\xDE\xC0\x17\x0B", Kind::Bitcode},
    {"\x03\x02\x23\x07", Kind::SpirV},
    {"\x7FTileIR\0"sv, Kind::TileIr},
}};

Kind elf_kind(const Bytes& head) {
  if (!head.view().starts_with(elf_magic) || head.size() < elf_machine_offset + 2) {
    return Kind::Unknown;
  }
  const bool little_endian = head.u8(5) == 1;
  const std::uint16_t machine = little_endian ? head.u16(elf_machine_offset) : 0;
  if (machine == elf_machine_cuda) return Kind::Cubin;
  return machine == elf_machine_amdgpu ? Kind::CodeObject : Kind::Unknown;
}

Text own_target(Kind kind, Elf& elf) {
  return kind == Kind::Cubin ? cubin_target(elf) : code_object_target(elf);
}

}  // namespace

bool looks_like_gpu_elf(const Bytes& head) {
  if (elf_kind(head) == Kind::Unknown || head.size() < 64) return false;
  return (head.u8(4) == 2 && head.u16(52) == 64) || (head.u8(4) == 1 && head.u16(40) == 52);
}

Taken list_gpu_elf(Part& self, const Region& region) {
  self.object.kind = elf_kind(region.peek(0, head_bytes));
  Elf elf(region);
  // Damage inside the payload is reported if it is opened.
  damage_in([&] { self.object.target = own_target(self.object.kind, elf); });
  self.object.relocatable = elf.header().relocatable;
  for (const ElfSection& section : elf.sections()) {
    // Where the tables come first, only this shows that the end is missing.
    if (elf.is_stored(section) && section.size > 0 &&
        section.offset > elf.header().sections_offset &&
        !fits(section.offset, section.size, region.size()))
      fail_to_fit(text("section {}", section.index), section.offset, section.size, region.origin(),
                  region.size());
  }
  return {elf.extent()};
}

Kind payload_kind(const Region& region) {
  const Block head = region.peek(0, head_bytes);
  for (const auto& [magic, kind] : magics) {
    if (head.view().starts_with(magic)) return kind;
  }
  if (looks_like_lto_ir(head)) return Kind::LtoIr;
  return looks_like_ptx(region, head) ? Kind::Ptx : elf_kind(head);
}

Part& add_image(Part& parent, const Region& region, Text target) {
  Part& image = parent.add(payload_kind(region), region);
  Object& object = image.object;
  const std::optional<Fault> fault = damage_in([&] {
    if (object.kind == Kind::Unknown &&
        region.peek(0, head_bytes).view().starts_with(fatbin_magic)) {
      object.kind = Kind::Fatbin;
      list_fatbin(image, region);
    } else if (object.kind == Kind::LtoIr) {
      list_lto_ir(image, region);
    } else if (target) {
      object.target = std::move(target);
    } else if (object.kind == Kind::Ptx) {
      object.target = ptx_target(region);
    } else if (is_compiled(object.kind)) {
      list_gpu_elf(image, region);
    }
  });
  if (fault) image.faults.push_back(*fault);
  return image;
}

}  // namespace tilework::inspect
