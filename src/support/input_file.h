// Reading a file that another process may cut short or write over meanwhile.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace tilework {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// What may come through a pipe, which could be endless.
constexpr std::uint64_t max_stream_bytes = std::uint64_t{1} << 30;

/// A file as it was when it was opened. The start of a text, or half of each of two arrays, may
/// well look whole, so a change is an error.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Reads up to `size` bytes; fewer only at the end. Throws Error if the file has changed.
  std::size_t read(void* into, std::size_t size);
  /// Throws Error if this is a stream, and `count` bytes are more than one may have.
  void require_an_end(std::uint64_t count) const;
  /// A pipe or a device has none.
  std::optional<std::uint64_t> size() const;

  int descriptor() const { return fileno(file_.get()); }
  /// What has happened to the file, if anything. For a caller that reads it some other way.
  std::optional<std::string> change() const;
  void require_unchanged() const;

 private:
  [[noreturn]] void fail_to_read() const;

  std::filesystem::path path_;
  File file_;
  struct stat opened_{};
};

/// The first `size` bytes of a file, padded with zeros.
std::string read_magic(const std::filesystem::path& path, std::size_t size);

}  // namespace tilework
