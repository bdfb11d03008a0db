#include "inspect/analyses/prune/references.h"

#include <algorithm>
#include <map>

namespace tilework::inspect::pruning {
namespace {

constexpr std::uint32_t relative_on_x86_64 = 8;
constexpr std::uint32_t relative_on_aarch64 = 1027;
constexpr std::uint64_t relocation_size = 24;
constexpr std::uint64_t addend_field = 16;
/// A wrapper is a magic number, a version and the pointer. These are CUDA's and HIP's.
constexpr std::array<std::uint32_t, 2> wrapper_magics{0x466243B1, 0x48495046};
constexpr std::uint64_t wrapper_pointer = 8;
/// How many instructions after an ADRP are looked at for the ADD that completes it.
constexpr std::uint64_t pair_reach = 64;

class ReferenceFinder {
 public:
  ReferenceFinder(const Elf& elf, std::span<const ElfSection* const> sections,
                  std::span<const std::uint64_t> starts)
      : elf_(elf), sections_(sections), starts_(starts), segments_(elf.segments()) {}

  std::vector<Reference> run() {
    const ElfHeader& header = elf_.header();
    const bool has_plain_pointers =
        header.is_fixed || elf_.first_of(SectionType::PackedRelocations) != nullptr;
    for (const ElfSection& section : elf_.sections()) {
      if (section.type == SectionType::Relocations && (header.relocatable || section.is_loaded())) {
        scan_relocations(section);
      } else if (header.relocatable || section.type != SectionType::Progbits ||
                 !section.is_loaded() || std::ranges::count(sections_, &section) > 0) {
        continue;
      } else if (section.is_code()) {
        in_windows(section, header.machine == elf_machine_x86_64 ? &ReferenceFinder::scan_x86_64
                                                                 : &ReferenceFinder::scan_aarch64);
      } else if (has_plain_pointers) {
        in_windows(section, &ReferenceFinder::scan_pointers);
      }
    }
    return std::move(found_);
  }

 private:
  /// As the loader would find it.
  Count offset_of(std::uint64_t address) const {
    for (const ElfSegment& segment : segments_) {
      if (segment.type == ElfSegment::load && address - segment.address < segment.size)
        return segment.offset + (address - segment.address);
    }
    return std::nullopt;
  }

  bool is_inside(Count offset) const {
    return offset && std::ranges::any_of(sections_, [&](const ElfSection* section) {
             return *offset - section->offset < section->size;
           });
  }

  Count start_at(std::uint64_t address) const {
    if (std::ranges::none_of(sections_, [&](const ElfSection* section) {
          return address - section->address < section->size;
        }))
      return std::nullopt;
    const Count offset = offset_of(address);
    return offset && std::ranges::binary_search(starts_, *offset) ? offset : std::nullopt;
  }

  bool is_wrapper(Count pointer) const {
    return pointer >= wrapper_pointer &&
           std::ranges::count(
               wrapper_magics,
               elf_.region().read(*pointer - wrapper_pointer, 4, "a wrapper").u32(0)) > 0;
  }

  void scan_relocations(const ElfSection& section) {
    const bool is_object = elf_.header().relocatable;
    const std::uint32_t relative =
        elf_.header().machine == elf_machine_x86_64 ? relative_on_x86_64 : relative_on_aarch64;
    const Block table = elf_.contents(section);
    for (std::uint64_t at = 0; at + relocation_size <= table.size(); at += relocation_size) {
      const std::uint64_t place = table.u64(at);
      const std::uint64_t addend = table.u64(at + addend_field);
      const std::uint32_t index = table.u32(at + 12);
      Count target;
      bool is_in_addend = true;
      if (index != 0) {
        const ElfSymbol symbol =
            symbols_.try_emplace(section.link, elf_, elf_.section(section.link, "the symbol table"))
                .first->second[index];
        const auto home = std::ranges::find(sections_, symbol.section, &ElfSection::index);
        if (home == sections_.end()) continue;
        // An instruction's addend is short by the size of its field, and so may fall outside.
        const std::uint64_t within = symbol.value + addend - (is_object ? 0 : (*home)->address);
        target = (*home)->offset + (within < (*home)->size ? within : 1);
        is_in_addend = symbol.type == ElfSymbol::Type::Section;
      } else if (!is_object && table.u32(at + 8) == relative) {
        target = offset_of(addend);
      }
      if (!is_inside(target)) continue;
      const ElfSection* patched =
          is_object ? &elf_.section(section.info, "what is relocated") : nullptr;
      const Count pointer = is_object ? patched->offset + place : offset_of(place);
      const bool is_debug = is_object && !patched->is_loaded();
      found_.push_back({*target, !is_debug && is_wrapper(pointer), is_debug,
                        is_in_addend ? Count(section.offset + at + addend_field) : std::nullopt,
                        is_object || !is_in_addend ? std::nullopt : pointer});
    }
  }

  /// Each window overlaps the next, and `scan` looks at what starts in its first `count` bytes.
  void in_windows(const ElfSection& section,
                  void (ReferenceFinder::*scan)(const Bytes& window, std::uint64_t count,
                                                std::uint64_t address)) {
    constexpr std::uint64_t step = std::uint64_t{1} << 20;
    const Region bytes = elf_.region().part(section.offset, section.size, "a section");
    for (std::uint64_t done = 0; done < section.size; done += step)
      (this->*scan)(bytes.peek(done, step + 4 * pair_reach), step, section.address + done);
  }

  void scan_pointers(const Bytes& window, std::uint64_t count, std::uint64_t address) {
    for (std::uint64_t at = -address % 8; at < count && at + 8 <= window.size(); at += 8) {
      const Count target = start_at(window.u64(at));
      const Count pointer = target ? offset_of(address + at) : std::nullopt;
      if (target)
        found_.push_back(
            {.target = *target, .is_wrapper = is_wrapper(pointer), .pointer_field = pointer});
    }
  }

  void note(std::uint64_t address) {
    if (const Count target = start_at(address)) found_.push_back({*target});
  }

  /// LEA from RIP; and in a program at a fixed address, MOV or PUSH of an immediate.
  void scan_x86_64(const Bytes& window, std::uint64_t count, std::uint64_t address) {
    const std::string_view code = window.view();
    const bool is_fixed = elf_.header().is_fixed;
    for (std::uint64_t at = 0; at < count && at + 6 <= code.size(); ++at) {
      const auto opcode = static_cast<unsigned char>(code[at]);
      if (opcode == 0x8D && (code[at + 1] & 0xC7) == 0x05)
        note(address + at + 6 + static_cast<std::int32_t>(window.u32(at + 2)));
      if (is_fixed && ((opcode & 0xF8U) == 0xB8 || opcode == 0x68)) note(window.u32(at + 1));
    }
  }

  /// ADR, or ADRP with a later ADD to its register.
  void scan_aarch64(const Bytes& window, std::uint64_t count, std::uint64_t address) {
    constexpr std::uint64_t page = 4096;
    for (std::uint64_t at = 0; at < count && at + 4 <= window.size(); at += 4) {
      const std::uint32_t word = window.u32(at);
      if ((word & 0x1F000000U) != 0x10000000U) continue;
      const std::int64_t distance =
          static_cast<std::int32_t>((word >> 5U << 13U) | (word >> 29U & 3U) << 11U) >> 11;
      if (word >> 31U == 0) {
        note(address + at + distance);
        continue;
      }
      for (std::uint64_t next = at + 4; next < at + 4 * pair_reach && next + 4 <= window.size();
           next += 4) {
        const std::uint32_t add = window.u32(next);
        if (add >> 22U == 0x244 && (add >> 5U & 31U) == (word & 31U))
          note((address + at) / page * page + distance * page + (add >> 10U & 0xFFFU));
      }
    }
  }

  const Elf& elf_;
  std::span<const ElfSection* const> sections_;
  std::span<const std::uint64_t> starts_;
  std::vector<ElfSegment> segments_;
  std::map<std::uint32_t, SymbolTable> symbols_;
  std::vector<Reference> found_;
};

}  // namespace

Text why_not_understood(const Elf& elf) {
  const ElfHeader& header = elf.header();
  if (!header.wide || header.order != std::endian::little ||
      (header.machine != elf_machine_x86_64 && header.machine != elf_machine_aarch64))
    return "only hosts for x86-64 and AArch64 are rewritten";
  for (const SectionType type : {SectionType::BareRelocations, SectionType::CompactRelocations,
                                 SectionType::AndroidRelocations}) {
    if (elf.first_of(type) != nullptr) return "its relocations are in a form that is not rewritten";
  }
  return std::nullopt;
}

std::vector<Reference> references_to(const Elf& elf, std::span<const ElfSection* const> sections,
                                     std::span<const std::uint64_t> starts) {
  return ReferenceFinder(elf, sections, starts).run();
}

}  // namespace tilework::inspect::pruning
