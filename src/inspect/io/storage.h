// Where the bytes of a file or a decoded container are kept. Files are read and never mapped: a
// mapping would count towards memory, and would crash if the file shrank.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/input_file.h"

namespace tilework::inspect {

class Storage {
 public:
  /// Empty, to be appended to from the offset `first`. It moves to a nameless temporary file when
  /// it grows large.
  explicit Storage(std::uint64_t first = 0) : first_(first) {}
  /// Borrows memory whose first byte has the offset `first`.
  explicit Storage(std::string_view memory, std::uint64_t first = 0)
      : memory_(memory), first_(first), size_(memory.size()) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  /// A pipe is copied, up to `max_piped_bytes`.
  static std::shared_ptr<Storage> open(const std::filesystem::path& path,
                                       std::uint64_t max_piped_bytes);

  /// Says how much will be appended.
  void expect(std::uint64_t size);
  void append(std::string_view data);
  std::uint64_t size() const { return size_; }
  bool holds(std::uint64_t offset, std::uint64_t size) const;
  bool in_memory() const { return descriptor_ < 0; }

  /// The bytes of a range that lies within this. They are put in `buffer`, which must have room
  /// for them, unless they are in memory. Threads may call this together.
  std::string_view read(std::uint64_t offset, std::uint64_t size, char* buffer) const;
  /// Throws Error if the file has changed. Only the larger reads check that, so call this last.
  void require_unchanged() const;

 private:
  void write_out(std::string_view data) const;

  std::optional<InputFile> file_;
  int descriptor_ = -1;  // The file's, or else our own.
  std::string owned_;
  std::string_view memory_;
  std::uint64_t first_ = 0;
  std::uint64_t size_ = 0;
};

/// Memory that is reused from one read to the next, and never cleared.
class Scratch {
 public:
  char* reserve(std::uint64_t size);
  /// Gives the memory back if there is much of it.
  void trim();

 private:
  std::unique_ptr<char[]> data_;
  std::uint64_t capacity_ = 0;
};

}  // namespace tilework::inspect
