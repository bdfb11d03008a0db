// Reading files, and writing them so that a failure leaves the old one whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tilework {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

File open_to_read(const std::filesystem::path& path);
/// Reads up to `size` bytes; fewer only at the end of the file.
std::size_t read_some(std::FILE* file, const std::filesystem::path& path, void* into,
                      std::size_t size);
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = SIZE_MAX);

/// A new file beside its destination, which it replaces on `commit` or else never.
/// Missing folders are made, and a symbolic link is followed. A device or a pipe cannot be
/// replaced, so it is written directly.
class PendingFile {
 public:
  /// With Replace, whatever is at the destination is replaced and never written through.
  enum class Links : std::uint8_t { Follow, Replace };

  explicit PendingFile(const std::filesystem::path& destination, Links links = Links::Follow);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write the content.
  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view content) const;
  void commit();
  /// Reports the current `errno` as a failure to write the destination.
  [[noreturn]] void fail_to_write() const;

 private:
  std::filesystem::path destination_;
  std::filesystem::path replaces_;  // Empty once there is nothing left to rename.
  std::filesystem::path path_;
};

void write_file(const std::filesystem::path& path, std::string_view content);

/// Both throw Error if any of the text could not be written.
void write_stdout(std::string_view content);
void flush_stdout();

/// The system's place for temporary files.
std::filesystem::path temporary_place();
/// Makes a new, private folder there.
std::filesystem::path make_temporary_folder();

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(make_temporary_folder()) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace tilework
