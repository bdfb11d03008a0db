#include "support/input_file.h"

#include "support/error.h"

namespace tilework {

InputFile::InputFile(const std::filesystem::path& path)
    : path_(path), file_(std::fopen(path.c_str(), "rbe")) {
  if (!file_ || fstat(descriptor(), &opened_) != 0) fail_to_read();
}

std::size_t InputFile::read(void* into, std::size_t size) {
  const std::size_t count = std::fread(into, 1, size, file_.get());
  if (std::ferror(file_.get()) != 0) fail_to_read();
  require_unchanged();
  return count;
}

void InputFile::require_an_end(std::uint64_t count) const {
  if (size() || count <= max_stream_bytes) return;
  fail_in_file(path_, text("this stream is longer than the limit of {} bytes; save it as a file",
                           max_stream_bytes));
}

std::optional<std::uint64_t> InputFile::size() const {
  if (!S_ISREG(opened_.st_mode)) return std::nullopt;
  return opened_.st_size;
}

std::optional<std::string> InputFile::change() const {
  if (!size()) return std::nullopt;
  struct stat now{};
  if (fstat(descriptor(), &now) != 0) return "cannot read this file: " + last_system_error();
  if (now.st_size < opened_.st_size) return "the file shrank while it was being read";
  if (now.st_size > opened_.st_size || now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec)
    return "the file changed while it was being read";
  return std::nullopt;
}

void InputFile::require_unchanged() const {
  if (const std::optional<std::string> what = change()) fail_in_file(path_, *what);
}

void InputFile::fail_to_read() const {
  fail_in_file(path_, "cannot read this file: " + last_system_error());
}

std::string read_magic(const std::filesystem::path& path, std::size_t size) {
  std::string magic(size, '\0');
  InputFile(path).read(magic.data(), size);
  return magic;
}

}  // namespace tilework
