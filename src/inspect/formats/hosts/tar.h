// Tar and cpio archives, read once from start to end by libarchive.
#pragma once

#include <exception>

#include "inspect/io/codecs.h"

struct archive;

namespace tilework::inspect {

inline constexpr std::uint64_t archive_head_bytes = 512;

/// "tar" or "cpio", if these bytes start one.
std::optional<std::string_view> archive_format(const Bytes& head);

struct ArchiveEntry {
  enum class Type : std::uint8_t { File, Folder, HardLink, SymbolicLink, Other };

  std::string name;  ///< With no `./` or `/` at either end.
  Type type = Type::Other;
  std::string link;
  std::uint64_t offset = 0;  ///< Of its content in the archive.
  std::uint64_t size = 0;    ///< With any holes.
  bool is_sparse = false;
};

class ArchiveReader {
 public:
  /// Takes the archive's bytes from `source`, and tells `watch` of each piece. Offsets count from
  /// `origin`.
  ArchiveReader(Decoder& source, std::uint64_t origin, std::function<void()> watch);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  std::optional<ArchiveEntry> next();
  /// The next piece of the latest entry's content, which is empty at its end.
  std::string_view read();
  std::uint64_t offset() const;
  /// Whether what was thrown is about the archive, and not about its source.
  bool is_damaged() const { return is_damaged_; }

 private:
  /// Throws if libarchive has failed, or the source has.
  void check(std::int64_t status);

  Decoder& source_;
  std::uint64_t origin_;
  std::function<void()> watch_;
  archive* archive_;
  bool is_open_ = false, is_damaged_ = false;
  std::exception_ptr source_error_;
  Scratch scratch_;
};

}  // namespace tilework::inspect
