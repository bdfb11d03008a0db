#include "support/files.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "support/drafts.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/syncing.h"

namespace tilework {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail_to_print() {
  fail("cannot write to standard output: {}", last_system_error());
}

[[noreturn]] void fail_to_make_folder() {
  fail_in_file(temporary_place(), "cannot make a temporary folder here: " + last_system_error());
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  InputFile file(path);
  std::string content;
  std::array<char, 16384> chunk{};
  while (const std::size_t count = file.read(chunk.data(), chunk.size())) {
    file.require_an_end(content.size() + count);
    content.append(chunk.data(), count);
    if (content.size() > max_bytes) {
      fail_in_file(path, text("this file is larger than the limit of {} bytes", max_bytes));
    }
  }
  return content;
}

bool write_parts(const fs::path& path, std::span<const std::string_view> parts) {
  File file(std::fopen(path.c_str(), "wbe"));
  if (!file) return false;
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file.get()) != part.size())
      return false;
  }
  return std::fclose(file.release()) == 0;
}

PendingFile::PendingFile(const fs::path& destination, Name name)
    : destination_(destination), path_(destination), name_(name) {
  std::error_code error;
  const bool follow = name == Name::Given;
  const fs::file_status old =
      follow ? fs::status(destination, error) : fs::symlink_status(destination, error);
  if (fs::is_directory(old)) fail_in_file(destination, "cannot write this file: it is a folder");
  if (follow && fs::is_other(old)) return;

  replaces_ = fs::absolute(destination, error);
  if (follow) replaces_ = fs::weakly_canonical(replaces_, error);
  if (!error) make_synced_folders(replaces_.parent_path(), error);
  if (error) fail_in_file(destination, "cannot write this file: " + error.message());

  if (name == Name::Given) remove_abandoned_drafts(replaces_.parent_path());
  std::optional<fs::path> draft = make_draft_file(replaces_.parent_path(), DEFFILEMODE);
  if (!draft) fail_to_write();
  path_ = std::move(*draft);
  if (fs::is_regular_file(old))
    fs::permissions(path_, old.permissions() | fs::perms::owner_write, error);
}

PendingFile::~PendingFile() {
  if (!replaces_.empty()) unlink(path_.c_str());
}

void PendingFile::commit() {
  if (replaces_.empty()) return;
  const fs::path folder = replaces_.parent_path();
  const bool lasts = !is_draft(folder);  // A temporary folder goes with its process.
  if ((lasts && !sync_file(path_)) || std::rename(path_.c_str(), replaces_.c_str()) != 0)
    fail_to_write();
  replaces_.clear();
  if (lasts && name_ == Name::Given && !sync_folder(folder)) fail_to_write();
}

void PendingFile::fail_to_write() const {
  fail_in_file(destination_, "cannot write this file: " + last_system_error());
}

void PendingFile::write(std::span<const std::string_view> parts) const {
  if (!write_parts(path_, parts)) fail_to_write();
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
  std::string name = temporary_place() / "tilework-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_to_make_folder();
  return name;
}

TemporaryFolder::TemporaryFolder() {
  remove_abandoned_drafts(temporary_place());
  std::optional<fs::path> draft = make_draft_folder(temporary_place(), S_IRWXU);
  if (!draft) fail_to_make_folder();
  path_ = std::move(*draft);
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
