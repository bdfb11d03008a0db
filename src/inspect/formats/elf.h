// The parts of ELF that hosts, cubins and code objects share.
#pragma once

#include <deque>

#include "inspect/io/region.h"

namespace tilework::inspect {

inline constexpr std::string_view elf_magic = "\177ELF";
inline constexpr std::uint16_t elf_machine_x86_64 = 62;
inline constexpr std::uint16_t elf_machine_aarch64 = 183;
inline constexpr std::uint16_t elf_machine_cuda = 190;
inline constexpr std::uint16_t elf_machine_amdgpu = 224;
inline constexpr std::uint64_t elf_machine_offset = 18;

enum class SectionType : std::uint32_t {
  Null = 0,
  Progbits = 1,
  Symbols = 2,
  Strings = 3,
  Relocations = 4,  ///< With addends.
  Note = 7,
  Nobits = 8,
  BareRelocations = 9,
  DynamicSymbols = 11,
  SymbolSections = 18,
  PackedRelocations = 19,
  CompactRelocations = 0x40000014,
  AndroidRelocations = 0x60000002,
  LlvmOffloading = 0x6fff4c0b,
  CudaInfo = 0x70000000,
  CudaCompat = 0x70000086,
};

struct ElfHeader {
  bool wide = true;
  std::endian order = std::endian::little;
  std::uint8_t os_abi = 0;
  std::uint8_t abi_version = 0;
  bool relocatable = false;
  bool is_fixed = false;  ///< A program that is loaded at the addresses that it states.
  std::uint16_t machine = 0;
  std::uint32_t version = 0;
  std::uint32_t flags = 0;
  std::uint64_t size = 0;
  std::uint64_t segments_offset = 0, sections_offset = 0;
  std::uint16_t segment_size = 0, segment_count = 0;
  std::uint16_t section_size = 0, section_count = 0;
  std::uint16_t names_section = 0;
};

struct ElfSection {
  bool is_writable() const { return (flags & 0x1U) != 0; }
  bool is_loaded() const { return (flags & 0x2U) != 0; }
  bool is_code() const { return (flags & 0x4U) != 0; }
  bool is_compressed() const { return (flags & 0x800U) != 0; }

  std::uint32_t index = 0;
  std::uint32_t name = 0;
  SectionType type = SectionType::Null;
  std::uint32_t link = 0, info = 0;
  std::uint64_t flags = 0, address = 0, offset = 0, size = 0, alignment = 0;
};

struct ElfSegment {
  static constexpr std::uint32_t load = 1, dynamic = 2, note = 4, table = 6;

  std::uint32_t type = 0, flags = 0;
  std::uint64_t offset = 0, address = 0, physical_address = 0;
  std::uint64_t size = 0, memory_size = 0, alignment = 0;
};

struct ElfNote {
  std::string_view owner;
  std::uint32_t type = 0;
  Bytes content;
  std::shared_ptr<const Section> section;
};

class Elf {
 public:
  /// Reads the header and the section table.
  explicit Elf(const Region& region);

  const Region& region() const { return region_; }
  const ElfHeader& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  const ElfSection& section(std::uint64_t index, std::string_view what) const;
  std::vector<ElfSegment> segments() const;
  const ElfSection* first_of(SectionType type) const;
  /// The full table, or the dynamic one if that has been stripped. Null if there is neither.
  const ElfSection* symbols() const;

  /// Unset if the file names no sections, or this one's name is outside the table.
  std::optional<std::string_view> name(const ElfSection& section) const;
  /// The name and all that follows it in the table. This takes no longer for a long name.
  std::optional<std::string_view> name_onwards(const ElfSection& section) const;
  bool name_starts_with(const ElfSection& section, std::string_view prefix) const {
    return name_onwards(section).value_or("").starts_with(prefix);
  }
  /// What a Location holds for this section.
  std::shared_ptr<const Section> label(const ElfSection& section) const;

  Block contents(const ElfSection& section) const;
  /// The section's header, and fields of it.
  Bytes record(const ElfSection& section) const;
  Location size_field(const ElfSection& section) const;
  Location flags_field(const ElfSection& section) const;
  Bytes info_field(const ElfSection& section) const;

  /// From the note sections, or from the note segments if there are no sections. Valid while this
  /// lives.
  std::vector<ElfNote> notes();
  /// Whether the section takes up room in the file.
  bool is_stored(const ElfSection& section) const;
  /// Where the last table or segment, or section that fits the region, ends.
  std::uint64_t extent() const;
  ElfFacts facts() const;

 private:
  struct Labels {
    std::string names;
    std::deque<Section> sections;
  };
  void read_sections();

  Region region_;
  ElfHeader header_;
  Block table_;
  std::vector<ElfSection> sections_;
  std::shared_ptr<Labels> labels_ = std::make_shared<Labels>();
  std::vector<Block> note_blocks_;
};

struct ElfSymbol {
  enum class Type : std::uint8_t {
    None = 0,
    Object = 1,
    Function = 2,
    Section = 3,
    AmdKernel = 10
  };

  std::uint32_t name = 0;
  Type type{};
  std::uint8_t other = 0;
  std::uint32_t section = 0;  ///< 0 unless the symbol is defined in a section.
  std::uint64_t value = 0, size = 0;
  Bytes size_field;
};

class SymbolTable {
 public:
  SymbolTable(const Elf& elf, const ElfSection& section);

  std::uint64_t size() const { return entries_.size() / entry_size_; }
  ElfSymbol operator[](std::uint64_t index) const;
  std::string_view name(const ElfSymbol& symbol) const;
  Location size_field(const ElfSymbol& symbol) const;

 private:
  const Elf& elf_;
  std::shared_ptr<const Section> label_;
  std::uint64_t entry_size_;
  Block entries_, names_, extended_sections_;
};

}  // namespace tilework::inspect
