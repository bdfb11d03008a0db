#include "inspect/formats/hosts/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <charconv>

namespace tilework::inspect {
namespace {

constexpr std::uint64_t piece_bytes = std::uint64_t{256} << 10;

/// The oldest form of tar has no magic number, but each has a checksum.
bool is_tar_header(const Bytes& head) {
  constexpr std::size_t field = 148;
  constexpr std::size_t width = 8;
  if (head.size() < archive_head_bytes) return false;
  std::string_view digits = head.view().substr(field, width);
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), width));
  unsigned stated = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), stated, 8);
  unsigned sum = 0;
  for (std::size_t i = 0; i < archive_head_bytes; ++i) sum += i - field < width ? ' ' : head.u8(i);
  return sum == stated;
}

std::string plain_name(const char* stored) {
  std::string_view name = stored != nullptr ? stored : "";
  while (name.starts_with("./") || name.starts_with('/')) name.remove_prefix(name.find('/') + 1);
  while (name.ends_with('/')) name.remove_suffix(1);
  return std::string(name);
}

}  // namespace

std::optional<std::string_view> archive_format(const Bytes& head) {
  constexpr std::size_t tar_magic_offset = 257;
  constexpr std::size_t shortest_cpio_header = 76;
  const std::string_view start = head.view();
  if (is_tar_header(head) ||
      (start.size() >= archive_head_bytes && start.substr(tar_magic_offset).starts_with("ustar") &&
       start.find('\0') < tar_magic_offset))
    return "tar";
  if (start.starts_with("07070X") || (start.starts_with("07070") &&
                                      std::min(start.find_first_not_of("0123456789abcdefABCDEF"),
                                               start.size()) >= shortest_cpio_header &&
                                      start.find('\0') != std::string_view::npos))
    return "cpio";
  return std::nullopt;
}

ArchiveReader::ArchiveReader(Decoder& source, std::uint64_t origin, std::function<void()> watch)
    : source_(source), origin_(origin), watch_(std::move(watch)), archive_(archive_read_new()) {
  if (archive_ == nullptr) throw std::bad_alloc();
  archive_read_support_format_tar(archive_);
  archive_read_support_format_cpio(archive_);
  archive_read_set_format_option(archive_, "tar", "read_concatenated_archives", "1");
  archive_read_set_callback_data(archive_, this);
  archive_read_set_read_callback(archive_,
                                 [](archive*, void* data, const void** bytes) -> la_ssize_t {
                                   auto& self = *static_cast<ArchiveReader*>(data);
                                   try {
                                     const std::string_view piece = self.source_.next();
                                     self.watch_();
                                     *bytes = piece.data();
                                     return static_cast<la_ssize_t>(piece.size());
                                   } catch (...) {
                                     self.source_error_ = std::current_exception();
                                     return ARCHIVE_FATAL;
                                   }
                                 });
  archive_read_set_skip_callback(archive_, [](archive*, void* data, la_int64_t count) {
    return static_cast<la_int64_t>(static_cast<ArchiveReader*>(data)->source_.skip(count));
  });
}

ArchiveReader::~ArchiveReader() { archive_read_free(archive_); }

std::uint64_t ArchiveReader::offset() const {
  return origin_ + std::max<la_int64_t>(archive_filter_bytes(archive_, 0), 0);
}

void ArchiveReader::check(std::int64_t status) {
  // A warning is of a name that is not in the locale's encoding, and is then given as it is stored.
  if (status >= 0 || status == ARCHIVE_WARN) return;
  if (source_error_) std::rethrow_exception(source_error_);
  is_damaged_ = true;
  const char* reason = archive_error_string(archive_);
  fail_at(offset(), "the archive is damaged: {}", reason != nullptr ? reason : "it ends too soon");
}

std::optional<ArchiveEntry> ArchiveReader::next() {
  using enum ArchiveEntry::Type;
  if (!std::exchange(is_open_, true)) check(archive_read_open1(archive_));
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_, &header);
  if (source_error_) std::rethrow_exception(source_error_);
  check(status);
  if (status == ARCHIVE_EOF) return std::nullopt;
  ArchiveEntry entry{
      .name = plain_name(archive_entry_pathname(header)),
      .offset = offset(),
      .size = static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0)),
      .is_sparse = archive_entry_sparse_count(header) > 0};
  // cpio keeps a file's content with the last of its links.
  if (const char* original = archive_entry_hardlink(header);
      original != nullptr && entry.size == 0) {
    entry.type = HardLink;
    entry.link = plain_name(original);
  } else if (const char* target = archive_entry_symlink(header)) {
    entry.type = SymbolicLink;
    entry.link = target;
  } else if (archive_entry_filetype(header) == AE_IFDIR) {
    entry.type = Folder;
  } else if (archive_entry_filetype(header) == AE_IFREG || entry.size > 0) {
    entry.type = File;
  }
  return entry;
}

std::string_view ArchiveReader::read() {
  char* buffer = scratch_.reserve(piece_bytes);
  const la_ssize_t count = archive_read_data(archive_, buffer, piece_bytes);
  check(count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
  return {buffer, static_cast<std::size_t>(count)};
}

}  // namespace tilework::inspect
