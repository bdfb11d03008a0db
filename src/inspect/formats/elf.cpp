#include "inspect/formats/elf.h"

#include <algorithm>

#include "support/memory.h"

namespace tilework::inspect {
namespace {

constexpr std::uint16_t type_relocatable = 1;
constexpr std::uint16_t type_fixed = 2;
constexpr std::uint16_t first_reserved_section = 0xff00;
constexpr std::uint16_t extended_section = 0xffff;
constexpr std::uint64_t note_header_size = 12;
/// A relocatable cubin's global, local, shared and reserved memory, which have a size and no bytes.
constexpr std::array<std::uint32_t, 4> cuda_nobits{0x70000007, 0x70000009, 0x7000000a, 0x70000015};

/// Reads fields in order. The two classes of ELF differ mostly in the width of a word.
class Fields {
 public:
  Fields(const Bytes& bytes, const ElfHeader& header, std::uint64_t start = 0)
      : bytes_(bytes), order_(header.order), wide_(header.wide), next_(start) {}

  template <typename Number>
  Number take() {
    next_ += sizeof(Number);
    return bytes_.number<Number>(next_ - sizeof(Number), order_);
  }
  std::uint16_t u16() { return take<std::uint16_t>(); }
  std::uint32_t u32() { return take<std::uint32_t>(); }
  std::uint64_t word() { return wide_ ? take<std::uint64_t>() : u32(); }

 private:
  Bytes bytes_;
  std::endian order_;
  bool wide_;
  std::uint64_t next_;
};

ElfSection parse_section(const Bytes& record, const ElfHeader& header, std::uint64_t index) {
  Fields fields(record, header);
  ElfSection section{.index = static_cast<std::uint32_t>(index), .name = fields.u32()};
  section.type = static_cast<SectionType>(fields.u32());
  section.flags = fields.word();
  section.address = fields.word();
  section.offset = fields.word();
  section.size = fields.word();
  section.link = fields.u32();
  section.info = fields.u32();
  section.alignment = fields.word();
  return section;
}

void parse_notes(const Bytes& bytes, std::uint64_t alignment,
                 const std::shared_ptr<const Section>& section, const Elf& elf,
                 std::vector<ElfNote>& notes) {
  for (std::uint64_t next = 0; next < bytes.size();) {
    Fields fields(bytes.slice(next, note_header_size, "a note's header"), elf.header());
    const Bytes owner = bytes.slice(next + note_header_size, fields.u32(), "a note's owner");
    const std::uint64_t start = round_up(next + note_header_size + owner.size(), alignment);
    const Bytes content = bytes.slice(start, fields.u32(), "a note");
    elf.region().quota().spend(sizeof(ElfNote) + sizeof(Note));
    notes.push_back({owner.until_nul(), fields.u32(), content, section});
    next = round_up(start + content.size(), alignment);
  }
}

ElfHeader read_elf_header(const Region& region) {
  const Block start = region.peek(0, 64);
  const Bytes identity = start.slice(0, 16, "the ELF header");
  if (!identity.view().starts_with(elf_magic)) fail_at(start.origin(), "it has no ELF header");
  const unsigned width = identity.u8(4);
  const unsigned order = identity.u8(5);
  if (width < 1 || width > 2 || order < 1 || order > 2) {
    fail_at(start.origin() + 4,
            "the ELF class is {} and the byte order {}, but each must be 1 or 2", width, order);
  }
  ElfHeader header{.wide = width == 2,
                   .order = order == 1 ? std::endian::little : std::endian::big,
                   .os_abi = identity.u8(7),
                   .abi_version = identity.u8(8)};
  header.size = header.wide ? 64 : 52;
  Fields fields(start.slice(0, header.size, "the ELF header"), header, identity.size());
  const std::uint16_t type = fields.u16();
  header.relocatable = type == type_relocatable;
  header.is_fixed = type == type_fixed;
  header.machine = fields.u16();
  header.version = fields.u32();
  fields.word();  // The entry point.
  header.segments_offset = fields.word();
  header.sections_offset = fields.word();
  header.flags = fields.u32();
  fields.u16();  // The header's own size.
  header.segment_size = fields.u16();
  header.segment_count = fields.u16();
  header.section_size = fields.u16();
  header.section_count = fields.u16();
  header.names_section = fields.u16();
  return header;
}

}  // namespace

Elf::Elf(const Region& region) : region_(region), header_(read_elf_header(region)) {
  if (header_.sections_offset != 0) read_sections();
}

void Elf::read_sections() {
  const std::uint64_t stride = header_.section_size;
  if (stride < (header_.wide ? 64 : 40)) {
    fail_at(region_.origin(), "the ELF header gives {} bytes for a section's, which is too few",
            stride);
  }
  std::uint64_t count = header_.section_count;
  std::uint32_t names = header_.names_section;
  if (count == 0 || names == extended_section) {
    const ElfSection first = parse_section(
        region_.read(header_.sections_offset, stride, "the section table"), header_, 0);
    if (count == 0) count = std::min<std::uint64_t>(first.size, UINT32_MAX);
    if (names == extended_section) names = first.link;
  }
  table_ = region_.read(header_.sections_offset, count * stride, "the section table");
  sections_.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    sections_.push_back(parse_section(table_.slice(i * stride, stride), header_, i));
  }
  if (names != 0) labels_->names = contents(section(names, "the table of section names")).view();
}

const ElfSection& Elf::section(std::uint64_t index, std::string_view what) const {
  if (index >= sections_.size()) {
    fail_at(region_.origin() + header_.sections_offset, "{} is section {}, but there are only {}",
            what, index, sections_.size());
  }
  return sections_[index];
}

const ElfSection* Elf::first_of(SectionType type) const {
  const auto found = std::ranges::find(sections_, type, &ElfSection::type);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* Elf::symbols() const {
  const ElfSection* full = first_of(SectionType::Symbols);
  return full != nullptr ? full : first_of(SectionType::DynamicSymbols);
}

std::optional<std::string_view> Elf::name(const ElfSection& section) const {
  const std::optional<std::string_view> onwards = name_onwards(section);
  if (!onwards) return std::nullopt;
  const std::string_view name = Bytes(*onwards).until_nul();
  region_.quota().spend(name.size());
  return name;
}

std::optional<std::string_view> Elf::name_onwards(const ElfSection& section) const {
  if (section.name >= labels_->names.size()) return std::nullopt;
  return std::string_view(labels_->names).substr(section.name);
}

std::shared_ptr<const Section> Elf::label(const ElfSection& section) const {
  return {labels_, &labels_->sections.emplace_back(Section{section.index, name(section)})};
}

Block Elf::contents(const ElfSection& section) const {
  if (!fits(section.offset, section.size, region_.size())) {
    fail_at(record(section).origin(), "section {} has {} bytes at +{}, but the ELF has only {}",
            section.index, section.size, section.offset, region_.size());
  }
  return region_.read(section.offset, section.size, "a section");
}

Bytes Elf::record(const ElfSection& section) const {
  return table_.slice(std::uint64_t{section.index} * header_.section_size, header_.section_size);
}

Location Elf::size_field(const ElfSection& section) const {
  const Bytes header = record(section);
  return region_.locate(header_.wide ? header.slice(32, 8) : header.slice(20, 4), label(section));
}

Location Elf::flags_field(const ElfSection& section) const {
  return region_.locate(record(section).slice(8, header_.wide ? 8 : 4), label(section));
}

Bytes Elf::info_field(const ElfSection& section) const {
  return record(section).slice(header_.wide ? 44 : 28, 4);
}

std::vector<ElfSegment> Elf::segments() const {
  std::vector<ElfSegment> found;
  if (header_.segments_offset == 0 || header_.segment_count == 0) return found;
  const std::uint64_t stride = header_.segment_size;
  const Block table =
      region_.read(header_.segments_offset, stride * header_.segment_count, "the segment table");
  for (std::uint64_t i = 0; i < header_.segment_count; ++i) {
    Fields fields(table.slice(i * stride, stride), header_);
    ElfSegment& segment = found.emplace_back(ElfSegment{.type = fields.u32()});
    if (header_.wide) segment.flags = fields.u32();
    for (std::uint64_t* word : {&segment.offset, &segment.address, &segment.physical_address,
                                &segment.size, &segment.memory_size})
      *word = fields.word();
    if (!header_.wide) segment.flags = fields.u32();
    segment.alignment = fields.word();
  }
  return found;
}

std::vector<ElfNote> Elf::notes() {
  std::vector<ElfNote> found;
  for (const ElfSection& section : sections_) {
    if (section.type != SectionType::Note) continue;
    parse_notes(note_blocks_.emplace_back(contents(section)), section.alignment == 8 ? 8 : 4,
                label(section), *this, found);
  }
  if (!sections_.empty()) return found;
  for (const ElfSegment& segment : segments()) {
    if (segment.type != ElfSegment::note) continue;
    parse_notes(note_blocks_.emplace_back(region_.read(segment.offset, segment.size, "a note")), 4,
                nullptr, *this, found);
  }
  return found;
}

bool Elf::is_stored(const ElfSection& section) const {
  if (section.type == SectionType::Null || section.type == SectionType::Nobits) return false;
  if (header_.machine != elf_machine_cuda) return true;
  if (std::ranges::count(cuda_nobits, static_cast<std::uint32_t>(section.type)) > 0) return false;
  // NVIDIA adds such types, and one that is not known shows by running into the section table.
  return section.type < SectionType::CudaInfo || section.offset > header_.sections_offset ||
         section.size <= header_.sections_offset - section.offset;
}

std::uint64_t Elf::extent() const {
  std::uint64_t end = header_.size;
  const auto reach = [&](std::uint64_t offset, std::uint64_t size) {
    if (size > 0 && fits(offset, size, region_.size())) end = std::max(end, offset + size);
  };
  reach(header_.sections_offset, table_.size());
  reach(header_.segments_offset, std::uint64_t{header_.segment_size} * header_.segment_count);
  for (const ElfSegment& segment : segments()) reach(segment.offset, segment.size);
  for (const ElfSection& section : sections_) {
    if (is_stored(section)) reach(section.offset, section.size);
  }
  return end;
}

ElfFacts Elf::facts() const {
  return {header_.os_abi, header_.abi_version, header_.flags,
          region_.part(0, header_.size, "the ELF header").location()};
}

SymbolTable::SymbolTable(const Elf& elf, const ElfSection& section)
    : elf_(elf),
      label_(elf.label(section)),
      entry_size_(elf.header().wide ? 24 : 16),
      entries_(elf.contents(section)),
      names_(elf.contents(elf.section(section.link, "the table of symbol names"))) {
  if (entries_.size() % entry_size_ != 0) {
    fail_at(entries_.origin(), "the symbol table has {} bytes, which is not a multiple of {}",
            entries_.size(), entry_size_);
  }
  const auto extension = std::ranges::find_if(elf.sections(), [&](const ElfSection& other) {
    return other.type == SectionType::SymbolSections && other.link == section.index;
  });
  if (extension != elf.sections().end()) extended_sections_ = elf.contents(*extension);
}

ElfSymbol SymbolTable::operator[](std::uint64_t index) const {
  const Bytes entry = entries_.slice(index * entry_size_, entry_size_);
  const ElfHeader& header = elf_.header();
  Fields numbers(entry, header, header.wide ? 8 : 4);
  Fields traits(entry, header, header.wide ? 4 : 12);
  ElfSymbol symbol{.name = Fields(entry, header).u32(),
                   .type = static_cast<ElfSymbol::Type>(traits.take<std::uint8_t>() & 0xfU),
                   .other = traits.take<std::uint8_t>(),
                   .section = traits.u16(),
                   .value = numbers.word(),
                   .size = numbers.word(),
                   .size_field = header.wide ? entry.slice(16, 8) : entry.slice(8, 4)};
  if (symbol.section == extended_section) {
    if (!fits(4 * index, 4, extended_sections_.size())) {
      fail_at(entry.origin(), "symbol {} has an extended section index that no table gives", index);
    }
    symbol.section = extended_sections_.number<std::uint32_t>(4 * index, header.order);
  } else if (symbol.section >= first_reserved_section) {
    // ptxas does not escape the index of section 0xfff2, which elsewhere means a common symbol.
    if (header.machine != elf_machine_cuda || symbol.section >= elf_.sections().size())
      symbol.section = 0;
  }
  return symbol;
}

std::string_view SymbolTable::name(const ElfSymbol& symbol) const {
  // A name with no end is searched to the end of the table, so that is paid for first.
  if (!names_.view().ends_with('\0')) elf_.region().quota().spend(names_.size());
  const std::string_view name = names_.c_string(symbol.name, "a symbol's name");
  elf_.region().quota().spend(name.size());
  return name;
}

Location SymbolTable::size_field(const ElfSymbol& symbol) const {
  return elf_.region().locate(symbol.size_field, label_);
}

}  // namespace tilework::inspect
