#include "support/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "support/error.h"

namespace tilework {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail_to_print() {
  fail("cannot write to standard output: {}", last_system_error());
}

}  // namespace

File open_to_read(const fs::path& path) {
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_in_file(path, "cannot read this file: " + last_system_error());
  return file;
}

std::size_t read_some(std::FILE* file, const fs::path& path, void* into, std::size_t size) {
  const std::size_t count = std::fread(into, 1, size, file);
  if (std::ferror(file) != 0) fail_in_file(path, "cannot read this file: " + last_system_error());
  return count;
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const File file = open_to_read(path);
  std::string content;
  std::array<char, 16384> chunk{};
  while (const std::size_t count = read_some(file.get(), path, chunk.data(), chunk.size())) {
    content.append(chunk.data(), count);
    if (content.size() > max_bytes) {
      fail_in_file(path, text("this file is larger than the limit of {} bytes", max_bytes));
    }
  }
  return content;
}

PendingFile::PendingFile(const fs::path& destination, Links links)
    : destination_(destination), path_(destination) {
  std::error_code error;
  const bool follow = links == Links::Follow;
  const fs::file_status old =
      follow ? fs::status(destination, error) : fs::symlink_status(destination, error);
  if (fs::is_directory(old)) fail_in_file(destination, "cannot write this file: it is a folder");
  if (follow && fs::is_other(old)) return;

  replaces_ = fs::absolute(destination, error);
  if (follow) replaces_ = fs::weakly_canonical(replaces_, error);
  if (!error) fs::create_directories(replaces_.parent_path(), error);
  if (error) fail_in_file(destination, "cannot write this file: " + error.message());

  static std::atomic<unsigned> serial;
  int descriptor = -1;
  do {
    path_ = replaces_.parent_path() / text(".tilework-{}-{}.tmp", getpid(), serial++);
    descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) fail_to_write();
  close(descriptor);
  if (fs::is_regular_file(old))
    fs::permissions(path_, old.permissions() | fs::perms::owner_write, error);
}

PendingFile::~PendingFile() {
  if (!replaces_.empty()) unlink(path_.c_str());
}

void PendingFile::commit() {
  if (!replaces_.empty() && std::rename(path_.c_str(), replaces_.c_str()) != 0) fail_to_write();
  replaces_.clear();
}

void PendingFile::fail_to_write() const {
  fail_in_file(destination_, "cannot write this file: " + last_system_error());
}

void PendingFile::write(std::string_view content) const {
  File file(std::fopen(path_.c_str(), "wbe"));
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fclose(file.release()) != 0) {
    fail_to_write();
  }
}

void write_file(const fs::path& path, std::string_view content) {
  PendingFile pending(path);
  pending.write(content);
  pending.commit();
}

void write_stdout(std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), stdout) != content.size()) fail_to_print();
}

void flush_stdout() {
  if (std::fflush(stdout) != 0) fail_to_print();
  if (std::ferror(stdout) != 0) fail("some of the standard output could not be written");
}

fs::path temporary_place() { return environment("TMPDIR").value_or("/tmp"); }

fs::path make_temporary_folder() {
  const fs::path parent = temporary_place();
  std::string name = parent / "tilework-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    fail_in_file(parent, "cannot make a temporary folder here: " + last_system_error());
  }
  return name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace tilework
