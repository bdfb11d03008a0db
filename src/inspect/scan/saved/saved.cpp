#include "tilework/saved.h"

#include "inspect/io/quota.h"
#include "inspect/scan/saved/reader.h"
#include "support/input_file.h"

namespace tilework::inspect {
namespace {

namespace fs = std::filesystem;

/// A pipe can be read only once, so it is copied before its start is looked at.
std::vector<FileReport> read_pipe(const std::string& path, const Options& options) {
  const std::shared_ptr<const Storage> storage = [&] {
    try {
      return Storage::open(path, options.limits.decoded_bytes.value_or(max_stream_bytes));
    } catch (const LimitReached& error) {
      fail_in_file(path, error.diagnostics().front().message);
    }
  }();
  JsonInput input(*storage, path, options);
  if (input.starts_as_json()) return read_saved_report(input, options);
  Scratch scratch;
  std::vector<FileReport> files;
  files.push_back(
      read_bytes(storage->read(0, storage->size(), scratch.reserve(storage->size())), options));
  files.back().path = path;
  return files;
}

std::vector<FileReport> read_path(const fs::path& path, const Options& options) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return read_pipe(path, options);
  if (!is_saved_report(path)) return read_files({&path, 1}, options);
  const std::shared_ptr<const Storage> storage = Storage::open(path, 0);
  JsonInput input(*storage, path.native(), options);
  return read_saved_report(input, options);
}

}  // namespace

bool is_saved_report(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  bool is_json = false;
  std::optional<InputFile> file;
  // A file that cannot be read is left for read_files to report, but that would miss a change.
  attempt([&] {
    file.emplace(path);
    is_json = JsonInput(*Storage::open(path, 0), path.native(), {}).starts_as_json();
  });
  if (file) file->require_unchanged();
  return is_json;
}

std::vector<FileReport> read_files_or_reports(Paths paths, const Options& options) {
  // With no paths, this only refuses options that are wrong.
  std::vector<FileReport> files = read_files({}, options);
  for (const fs::path& path : paths) {
    for (FileReport& file : read_path(path, options)) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace tilework::inspect
