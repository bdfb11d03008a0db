// The table of segments of a linked ELF from which holes are cut. Each hole splits a segment, so
// the table grows. It must stay at the start of the file, since GNU strip breaks a file that has it
// elsewhere, and so the notes and the loader's tables that follow it make way.
#pragma once

#include "inspect/analyses/prune/splice.h"
#include "inspect/formats/elf.h"

namespace tilework::inspect::pruning {

/// All offsets count from the start of the ELF, and are those from before any hole is cut.
struct Range {
  std::uint64_t start = 0, end = 0;

  std::uint64_t size() const { return end - start; }
  bool holds(std::uint64_t offset) const { return offset >= start && offset < end; }
  bool meets(std::uint64_t offset, std::uint64_t count) const {
    return offset < end && start < offset + count;
  }
};

/// Where an offset is once the holes are cut.
std::uint64_t offset_without(std::span<const Range> holes, std::uint64_t offset);

class SegmentTable {
 public:
  /// Finds what must make way for up to `splits` more segments. Throws Error if it cannot.
  SegmentTable(const Elf& elf, std::size_t splits);

  std::size_t splits_left() const { return capacity_ - segments_.size(); }
  /// The sections that make way. They keep their places relative to each other.
  Range displaced() const { return displaced_; }
  /// Gives them this offset, within a segment. Returns how far that moves their addresses.
  std::uint64_t move_displaced(std::uint64_t offset, std::vector<Edit>& edits);
  /// Leaves these bytes out of memory.
  void unmap(const Range& gap);
  /// Writes the table, and the header's fields for it.
  void write(std::span<const Range> holes, std::uint64_t page, std::vector<Edit>& edits) const;

 private:
  std::uint64_t address_of(std::uint64_t offset) const;

  const Elf& elf_;
  std::vector<ElfSegment> segments_;
  std::size_t capacity_;
  Range table_, displaced_;
};

}  // namespace tilework::inspect::pruning
