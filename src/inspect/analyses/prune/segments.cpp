#include "inspect/analyses/prune/segments.h"

#include <algorithm>

namespace tilework::inspect::pruning {
namespace {

constexpr std::uint64_t record_size = 56;
constexpr std::uint64_t table_offset_field = 32, count_field = 56;
/// Some releases of Linux read at most 4 KiB of a program's table.
constexpr std::size_t most_segments = 4096 / record_size;

/// Only the loader reads these, and it finds them through a segment or through a dynamic tag: the
/// hash tables, the symbols, their names, and their three tables of versions.
constexpr std::array<std::uint32_t, 8> movable_types{7, 5,          0x6ffffff6, 11,
                                                     3, 0x6fffffff, 0x6ffffffd, 0x6ffffffe};
constexpr std::array<std::uint64_t, 7> address_tags{4,          0x6ffffef5, 6,         5,
                                                    0x6ffffff0, 0x6ffffffc, 0x6ffffffe};
constexpr std::uint64_t tag_size = 16;

}  // namespace

std::uint64_t offset_without(std::span<const Range> holes, std::uint64_t offset) {
  std::uint64_t removed = 0;
  for (const Range& hole : holes) removed += std::clamp(offset, hole.start, hole.end) - hole.start;
  return offset - removed;
}

SegmentTable::SegmentTable(const Elf& elf, std::size_t splits)
    : elf_(elf),
      segments_(elf.segments()),
      capacity_(std::max(segments_.size(), std::min(segments_.size() + splits, most_segments))),
      table_{elf.header().size, elf.header().size + capacity_ * record_size} {
  std::vector<const ElfSection*> sections;
  for (const ElfSection& section : elf.sections()) {
    if (elf.is_stored(section) && section.size > 0) sections.push_back(&section);
  }
  std::ranges::sort(sections, {}, &ElfSection::offset);
  std::uint64_t end = table_.end;
  for (const ElfSection* section : sections) {
    if (section->offset >= end) break;
    if (std::ranges::count(movable_types, static_cast<std::uint32_t>(section->type)) == 0 &&
        elf.name(*section) != ".interp")
      fail("there is no room for a longer table of segments");
    if (displaced_.size() == 0) displaced_.start = section->offset;
    displaced_.end = std::max(
        displaced_.end,
        section->offset + elf.region().part(section->offset, section->size, "a section").size());
    end = std::max(end, displaced_.end);
    // One segment may hold several notes.
    for (const ElfSegment& segment : segments_) {
      if (segment.type == ElfSegment::note && displaced_.holds(segment.offset))
        end = std::max(end, segment.offset + segment.size);
    }
  }
  if (address_of(end - 1) != address_of(0) + end - 1) fail("its headers are not in one segment");
}

std::uint64_t SegmentTable::address_of(std::uint64_t offset) const {
  for (const ElfSegment& segment : segments_) {
    if (segment.type == ElfSegment::load && offset - segment.offset < segment.size)
      return segment.address + (offset - segment.offset);
  }
  fail("its headers or its GPU code are not in a loaded segment");
}

std::uint64_t SegmentTable::move_displaced(std::uint64_t offset, std::vector<Edit>& edits) {
  if (displaced_.size() == 0) return 0;
  const std::uint64_t old_address = address_of(displaced_.start);
  const std::uint64_t distance = address_of(offset) - old_address;
  for (ElfSegment& segment : segments_) {
    if (segment.type == ElfSegment::dynamic) {
      const Block tags = elf_.region().read(segment.offset, segment.size, "the dynamic tags");
      for (std::uint64_t at = 0; at + tag_size <= tags.size(); at += tag_size) {
        const std::uint64_t address = tags.u64(at + 8);
        if (std::ranges::count(address_tags, tags.u64(at)) > 0 &&
            address - old_address < displaced_.size())
          edits.push_back(number_at(segment.offset + at + 8, address + distance));
      }
    } else if (segment.type != ElfSegment::load && segment.size > 0 &&
               displaced_.holds(segment.offset)) {
      segment.offset += offset - displaced_.start;
      segment.address += distance;
      segment.physical_address += distance;
    }
  }
  return distance;
}

void SegmentTable::unmap(const Range& gap) {
  const auto meets_gap = [&](const ElfSegment& segment) {
    return gap.meets(segment.offset, segment.size);
  };
  const auto first = std::ranges::find_if(segments_, meets_gap);
  if (std::ranges::count_if(segments_, meets_gap) != 1 || first->type != ElfSegment::load ||
      gap.start < first->offset || gap.end > first->offset + first->size)
    fail("its GPU code is not in one loaded segment alone");
  ElfSegment second = *first;
  const std::uint64_t skipped = gap.end - first->offset;
  for (std::uint64_t* start : {&second.offset, &second.address, &second.physical_address})
    *start += skipped;
  second.size -= skipped;
  second.memory_size -= skipped;
  first->size = first->memory_size = gap.start - first->offset;
  // GNU strip misplaces a segment that has only padding.
  const Range rest{second.offset, second.offset + second.size};
  if (second.memory_size > second.size ||
      std::ranges::any_of(elf_.sections(), [&](const ElfSection& section) {
        return section.is_loaded() && rest.meets(section.offset, section.size);
      }))
    segments_.insert(first + 1, second);
  std::erase_if(segments_, [](const ElfSegment& each) {
    return each.type == ElfSegment::load && each.memory_size == 0;
  });
}

void SegmentTable::write(std::span<const Range> holes, std::uint64_t page,
                         std::vector<Edit>& edits) const {
  Edit table{table_.start, std::max(table_.end, displaced_.end) - table_.start};
  for (ElfSegment segment : segments_) {
    if (segment.type == ElfSegment::table) {
      segment.offset = table_.start;
      segment.address = segment.physical_address = address_of(table_.start);
      segment.size = segment.memory_size = segments_.size() * record_size;
    }
    // A segment's address and offset must agree to within its alignment.
    if (segment.type == ElfSegment::load) segment.alignment = std::min(segment.alignment, page);
    std::string record(record_size, '\0');
    put(record, 0, segment.type);
    put(record, 4, segment.flags);
    std::size_t next = 0;
    for (const std::uint64_t word :
         {offset_without(holes, segment.offset), segment.address, segment.physical_address,
          segment.size, segment.memory_size, segment.alignment})
      put(record, next += 8, word);
    table.replacement.add(std::move(record));
  }
  table.replacement.pad_to(table.size);
  edits.push_back(std::move(table));
  edits.push_back(number_at(table_offset_field, table_.start));
  edits.push_back(number_at(count_field, static_cast<std::uint16_t>(segments_.size())));
}

}  // namespace tilework::inspect::pruning
