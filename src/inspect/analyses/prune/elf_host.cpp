#include "inspect/analyses/prune/elf_host.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/analyses/prune/references.h"
#include "inspect/analyses/prune/segments.h"
#include "support/memory.h"

namespace tilework::inspect::pruning {
namespace {

/// Offsets in the records of a 64-bit ELF.
namespace field {
constexpr std::uint64_t sections_offset = 40, section_count = 60;
constexpr std::uint64_t section_address = 16, section_offset = 24, section_size = 32,
                        section_alignment = 48;
constexpr std::uint64_t symbol_section = 6, symbol_value = 8, symbol_size = 16;
}  // namespace field
constexpr std::uint64_t symbol_record_size = 24;
constexpr std::uint64_t most_sections = 0xff00;
/// What moves keeps its offset to within this, which no table of the loader is aligned beyond.
constexpr std::uint64_t table_alignment = 16;

std::vector<Reference> references_in(const Elf& elf, std::span<const SectionSlots> sections) {
  std::vector<const ElfSection*> headers;
  std::vector<std::uint64_t> starts;
  for (const auto& [section, slots] : sections) {
    headers.push_back(section);
    for (const Slot& slot : slots) starts.push_back(slot.offset - elf.region().origin());
  }
  std::ranges::sort(starts);
  return references_to(elf, headers, starts);
}

/// Offsets count from the start of the ELF, and are those from before any hole is cut.
class ElfWriter {
 public:
  ElfWriter(const Elf& elf, std::vector<SectionSlots>& sections)
      : elf_(elf),
        origin_(elf.region().origin()),
        sections_(sections),
        references_(references_in(elf, sections)) {}

  std::optional<Splice> run() {
    pin();
    for (const SectionSlots& section : sections_) {
      if (std::ranges::any_of(section.slots, &Slot::shrinks)) pack(section);
    }
    if (gaps_.empty()) return std::nullopt;
    elf_.region().from(elf_.extent()).stream([](Bytes piece) {
      if (piece.view().find_first_not_of('\0') == std::string_view::npos) return true;
      fail("data follows the binary, and may hold offsets in it");
    });
    retarget_references();
    for (const ElfSection& section : elf_.sections()) {
      if (section.type == SectionType::Symbols || section.type == SectionType::DynamicSymbols)
        move_symbols(section);
    }
    is_object() ? clear_gaps() : cut_from_segments();
    write_section_table();
    for (Edit& edit : edits_) edit.offset += origin_;
    return edited(elf_.region().location(), std::move(edits_));
  }

 private:
  /// Where a container was, and is.
  struct Move {
    Range before, after;
    std::uint32_t section;
  };
  /// Containers with no gap between them. Each run has a section of its own.
  struct Run {
    const ElfSection* original;
    std::uint32_t index;
    Range range;
  };

  bool is_object() const { return elf_.header().relocatable; }
  std::uint64_t page() const {
    return is_object() ? 64 : elf_.header().machine == elf_machine_x86_64 ? 4096 : 65536;
  }

  void pin() {
    std::set<std::uint64_t> wrapped;
    std::multiset<std::uint64_t> others;
    for (const Reference& reference : references_) {
      if (reference.is_wrapper) wrapped.insert(reference.target);
      if (!reference.is_wrapper && !reference.is_debug) others.insert(reference.target);
    }
    for (auto& [section, slots] : sections_) {
      for (Slot& slot : slots) {
        const std::uint64_t start = slot.offset - origin_;
        slot.is_pinned = !wrapped.contains(start) ||
                         wrapped.upper_bound(start) != wrapped.lower_bound(start + slot.size) ||
                         others.lower_bound(start) != others.lower_bound(start + slot.size);
      }
      // An object's section cannot be split without renaming its relocations.
      if (!is_object() || std::ranges::none_of(slots, &Slot::is_pinned)) continue;
      for (Slot& slot : slots) slot.is_pinned = true;
    }
  }

  void pack(const SectionSlots& each) {
    const ElfSection& section = *each.section;
    Range run{section.offset, section.offset};
    std::uint32_t index = section.index;
    Splice content;
    const auto close_run = [&](std::uint64_t next) {
      runs_.push_back({&section, index, run});
      edits_.push_back({run.start, run.size(), std::exchange(content, {})});
      if (run.end < next) gaps_.push_back({run.end, next});
    };
    for (const Slot& slot : each.slots) {
      const std::uint64_t before = slot.offset - origin_;
      std::uint64_t start = section.offset + round_up(run.end - section.offset, slot.alignment);
      if (slot.is_pinned && start < before) {
        close_run(before);
        run = {start = before, before};
        index = elf_.sections().size() + added_sections_++;
      }
      content.pad_to(start - run.start);
      content.add(slot.content());
      run.end = run.start + content.size();
      moves_.emplace(before, Move{{before, before + slot.size}, {start, run.end}, index});
    }
    close_run(section.offset + section.size);
  }

  std::uint64_t final_offset(std::uint64_t offset) const { return offset_without(holes_, offset); }

  /// Whole pages go, if they `may`, and the rest becomes zeros. Returns whether any went.
  bool clear(const Range& gap, bool may = true) {
    const std::uint64_t cut = may ? gap.size() / page() * page() : 0;
    edits_.push_back({gap.start, gap.size()});
    edits_.back().replacement.pad_to(gap.size() - cut);
    if (cut > 0) holes_.push_back({gap.start, gap.start + cut});
    return cut > 0;
  }

  void clear_gaps() {
    for (const Range& gap : gaps_) clear(gap);
  }

  void cut_from_segments() {
    std::ranges::stable_sort(gaps_, std::greater(), &Range::size);
    const auto is_large = [&](const Range& gap) { return gap.size() >= page(); };
    if (!is_large(gaps_.front())) return clear_gaps();
    SegmentTable table(elf_, std::ranges::count_if(gaps_, is_large));
    Range& largest = gaps_.front();
    const Range displaced = table.displaced();
    const std::uint64_t padding =
        displaced.size() > 0 ? (displaced.start - largest.start) % table_alignment : 0;
    if (largest.size() < padding + displaced.size() + page()) {
      for (const Range& gap : gaps_) clear(gap, false);
      return;
    }
    displaced_ = displaced;
    displaced_offset_ = largest.start + padding;
    displaced_distance_ = table.move_displaced(displaced_offset_, edits_);
    Edit moved{largest.start, padding + displaced.size()};
    moved.replacement.pad_to(padding);
    moved.replacement.add(take_edited(displaced));
    largest.start += moved.size;
    edits_.push_back(std::move(moved));
    for (const Range& gap : gaps_) {
      if (clear(gap, table.splits_left() > 0)) table.unmap(gap);
    }
    table.write(holes_, page(), edits_);
  }

  /// The range with the edits that fall in it, which are then made nowhere else.
  Splice take_edited(const Range& range) {
    const auto inside = std::ranges::stable_partition(
        edits_, [&](const Edit& edit) { return !range.holds(edit.offset); });
    std::vector<Edit> own(inside.begin(), inside.end());
    edits_.erase(inside.begin(), inside.end());
    for (Edit& edit : own) edit.offset += origin_;
    return edited({.offset = origin_ + range.start, .size = range.size()}, std::move(own));
  }

  void retarget_references() {
    std::set<std::uint64_t> done;
    for (const Reference& reference : references_) {
      const auto move = moves_.find(reference.target);
      if (move == moves_.end() || move->first == move->second.after.start) continue;
      for (const Count place : {reference.addend_field, reference.pointer_field}) {
        if (!place || !done.insert(*place).second) continue;
        // Where a relocation has an addend, some linkers leave the pointer itself at zero.
        const std::uint64_t old = elf_.region().read(*place, 8, "a pointer").u64(0);
        if (old != 0)
          edits_.push_back(number_at(*place, old - (move->first - move->second.after.start)));
      }
    }
  }

  void move_symbols(const ElfSection& table) {
    const SymbolTable symbols(elf_, table);
    for (std::uint64_t i = 1; i < symbols.size(); ++i) {
      const ElfSymbol symbol = symbols[i];
      const auto run = std::ranges::find(runs_, symbol.section, &Run::index);
      if (run == runs_.end() || symbol.type == ElfSymbol::Type::Section) continue;
      const std::uint64_t offset =
          run->original->offset + symbol.value - (is_object() ? 0 : run->original->address);
      const auto next = moves_.upper_bound(offset);
      if (next == moves_.begin()) continue;
      const auto& [before, after, section] = std::prev(next)->second;
      const std::uint64_t moved = std::min(after.start + (offset - before.start), after.end);
      const std::uint64_t record = table.offset + i * symbol_record_size;
      if (section != symbol.section)
        edits_.push_back(
            number_at(record + field::symbol_section, static_cast<std::uint16_t>(section)));
      edits_.push_back(number_at(record + field::symbol_value, symbol.value - (offset - moved)));
      edits_.push_back(
          number_at(record + field::symbol_size, std::min(symbol.size, after.end - moved)));
    }
  }

  void write_section_table() {
    std::vector<std::string> records(elf_.sections().size() + added_sections_);
    for (const ElfSection& section : elf_.sections()) {
      records[section.index] = elf_.record(section).view();
      const bool is_displaced = displaced_.holds(section.offset);
      put(records[section.index], field::section_offset,
          final_offset(section.offset + (is_displaced ? displaced_offset_ - displaced_.start : 0)));
      if (is_displaced)
        put(records[section.index], field::section_address, section.address + displaced_distance_);
    }
    for (const auto& [original, index, range] : runs_) {
      std::string& record = records[index] = elf_.record(*original).view();
      const std::uint64_t skipped = range.start - original->offset;
      put(record, field::section_address, original->address + skipped);
      put(record, field::section_offset, final_offset(range.start));
      put(record, field::section_size, range.size());
      if (skipped > 0) put<std::uint64_t>(record, field::section_alignment, 8);
    }
    const ElfHeader& header = elf_.header();
    Edit edit{header.sections_offset, header.section_size * elf_.sections().size()};
    std::uint64_t start = final_offset(edit.offset);
    if (added_sections_ > 0) {
      if (records.size() >= most_sections) fail("it has too many sections");
      edits_.push_back(number_at(field::section_count, static_cast<std::uint16_t>(records.size())));
      // patchelf leaves the table in the middle of the file, where it cannot grow.
      if (edit.offset + edit.size != elf_.region().size()) {
        edit = {elf_.region().size(), 0};
        start = round_up(final_offset(edit.offset), 8);
        edit.replacement.pad_to(start - final_offset(edit.offset));
      }
    }
    for (std::string& record : records) edit.replacement.add(std::move(record));
    edits_.push_back(std::move(edit));
    edits_.push_back(number_at(field::sections_offset, start));
  }

  const Elf& elf_;
  std::uint64_t origin_;
  std::vector<SectionSlots>& sections_;
  std::vector<Reference> references_;
  std::map<std::uint64_t, Move> moves_;
  std::vector<Run> runs_;
  std::uint32_t added_sections_ = 0;
  std::vector<Range> gaps_, holes_;
  std::vector<Edit> edits_;
  Range displaced_;
  std::uint64_t displaced_offset_ = 0, displaced_distance_ = 0;  ///< The latter in memory.
};

}  // namespace

std::optional<Splice> rewrite_elf(const Elf& elf, std::vector<SectionSlots>& sections) {
  if (const Text why = why_not_understood(elf)) fail("{}", *why);
  return ElfWriter(elf, sections).run();
}

std::vector<std::uint64_t> wrapped_offsets(const Elf& elf, std::span<const SectionSlots> sections) {
  std::vector<std::uint64_t> offsets;
  if (why_not_understood(elf)) return offsets;
  for (const Reference& reference : references_in(elf, sections)) {
    if (reference.is_wrapper) offsets.push_back(elf.region().origin() + reference.target);
  }
  return offsets;
}

}  // namespace tilework::inspect::pruning
