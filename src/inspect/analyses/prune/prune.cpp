// Writes the pruned copy of a file or a folder.
#include "tilework/prune.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "inspect/analyses/prune/record.h"
#include "inspect/analyses/prune/wheel.h"
#include "inspect/formats/hosts/hosts.h"
#include "inspect/io/progress_counter.h"
#include "inspect/io/threads.h"
#include "support/drafts.h"
#include "support/folders.h"
#include "support/json_file.h"
#include "support/overwriting.h"

namespace tilework::inspect {
namespace {

namespace fs = std::filesystem;
using pruning::Pruner;
using pruning::Records;

constexpr std::size_t magic_size = 4;

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

void write_to(const Storage& content, const fs::path& path, const fs::path& shown) {
  std::ofstream out(path, std::ios::binary);
  pruning::read_all(content, [&](std::string_view piece) { out << piece; });
  out.close();
  if (!out) fail_in_file(shown, "cannot write this file: " + last_system_error());
}

/// Set-user-ID and the like are not handed on to a file with another owner.
void copy_permissions(const fs::path& from, const fs::path& to) {
  if (fs::is_regular_file(to)) fs::permissions(to, fs::status(from).permissions() & fs::perms::all);
}

void prune_file(Pruner& pruner, PruneResult& result) {
  const fs::path& input = result.input;
  const std::shared_ptr<const Storage> storage = Storage::open(input, 0);
  const std::string magic = read_magic(input, magic_size);
  if (!result.output.has_filename() || fs::is_directory(result.output))
    result.output /= input.filename();
  if (std::error_code unknown; fs::equivalent(input, result.output, unknown))
    refuse("the output is the input, which prune never changes; give another name");
  const bool is_zip = looks_like_zip(Bytes(magic));
  require_replaceable(
      result.output, {input.has_extension() ? input.extension().native() : "such",
                      [&](std::string_view start) { return !is_zip && start.starts_with(magic); }});
  PendingFile output(result.output);
  if (is_zip) {
    pruning::prune_wheel(pruner, input, "", output.path(), result.output);
    pruner.require_code();
  } else {
    const std::shared_ptr<const Storage> smaller = pruner.prune(storage, "");
    pruner.require_code();
    write_to(smaller ? *smaller : *storage, output.path(), result.output);
  }
  copy_permissions(input, output.path());
  result.before = storage->size();
  result.after = fs::is_regular_file(output.path()) ? fs::file_size(output.path()) : 0;
  output.commit();
}

class FolderCopier {
 public:
  FolderCopier(Pruner& pruner, PruneResult& result)
      : pruner_(pruner),
        result_(result),
        root_(fs::canonical(result.input)),
        output_(checked_output(), [](const fs::path& /*old*/) { return std::set<std::string>(); }) {
  }

  void run() {
    std::vector<fs::path> entered{root_};
    list(result_.input, "", entered);
    std::uint64_t total = 0;
    for (const fs::path& name : files_) total += fs::file_size(result_.input / name);
    ProgressCounter progress(pruner_.options(), result_.input.native(), "pruning", total);
    // A RECORD describes the others, so it waits for them.
    std::ranges::stable_partition(
        files_, [](const fs::path& name) { return !Records::is_record(name.native()); });
    for (const fs::path& name : files_) progress.advance(copy_file(name));
    pruner_.require_code();
    output_.commit();
  }

 private:
  const fs::path& checked_output() {
    destination_ = fs::weakly_canonical(fs::absolute(result_.output) / ".").parent_path();
    if (is_within(destination_, root_))
      refuse("the output is in the input, which prune never changes; give another folder");
    return result_.output;
  }

  /// A link within the folder stays one. What a link to elsewhere leads to is copied.
  void list(const fs::path& folder, const fs::path& inner, std::vector<fs::path>& entered) {
    std::vector<fs::directory_entry> entries{fs::directory_iterator(folder), {}};
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (is_draft(entry)) continue;
      const fs::path name = inner / entry.path().filename();
      const fs::path copy = output_.path() / name;
      std::error_code dangles;
      const fs::path real = fs::canonical(entry, dangles);
      const bool leads_back =
          std::ranges::any_of(entered, [&](const fs::path& each) { return is_within(each, real); });
      if (entry.is_symlink() && !dangles && is_within(real, root_)) {
        const fs::path written = fs::read_symlink(entry);
        const bool stays_inside = written.is_relative() &&
                                  *(inner / written).lexically_normal().begin() != ".." &&
                                  entered.size() == 1;
        fs::create_symlink(stays_inside ? written : real.lexically_relative(root_ / inner), copy);
      } else if (entry.is_symlink() && (dangles || leads_back || fs::is_other(real))) {
        fs::copy_symlink(entry, copy);
      } else if (entry.is_directory()) {
        fs::create_directory(copy);
        fs::permissions(copy,
                        (entry.status().permissions() & fs::perms::all) | fs::perms::owner_all);
        if (entry.is_symlink()) entered.push_back(real);
        list(entry, name, entered);
        if (entry.is_symlink()) entered.pop_back();
      } else if (entry.is_regular_file()) {
        files_.push_back(name);
      }
    }
  }

  /// Returns the original's size.
  std::uint64_t copy_file(const fs::path& name) {
    const fs::path from = result_.input / name;
    const fs::path to = output_.path() / name;
    const std::shared_ptr<const Storage> storage = Storage::open(from, 0);
    const auto [first, is_new] = copies_.try_emplace(identity_of(from), Copy{to});
    Copy& copy = first->second;
    if (!is_new) {
      fs::create_hard_link(copy.path, to);
    } else if (Records::is_record(name.native())) {
      write_to(Storage(records_.updated(name, read_file(from, max_json_bytes))), to,
               result_.output / name);
    } else if (name.extension() == ".whl" && looks_like_zip(Bytes(read_magic(from, magic_size)))) {
      pruning::prune_wheel(pruner_, from, name, to, result_.output / name);
      copy.is_changed = true;
    } else {
      const std::shared_ptr<const Storage> smaller = pruner_.prune(storage, name);
      write_to(smaller ? *smaller : *storage, to, result_.output / name);
      copy.is_changed = smaller != nullptr;
    }
    if (copy.is_changed) records_.add(name, *Storage::open(to, 0));
    if (!is_new) return storage->size();
    copy_permissions(from, to);
    // Python's cached bytecode is valid only while its source keeps its time.
    if (!copy.is_changed) fs::last_write_time(to, fs::last_write_time(from));
    result_.before += storage->size();
    result_.after += fs::file_size(to);
    return storage->size();
  }

  static std::pair<dev_t, ino_t> identity_of(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
      fail_in_file(path, "cannot read this file: " + last_system_error());
    return {status.st_dev, status.st_ino};
  }

  struct Copy {
    fs::path path;
    bool is_changed = false;
  };

  Pruner& pruner_;
  PruneResult& result_;
  fs::path root_, destination_;
  PendingFolder output_;
  std::vector<fs::path> files_;
  std::map<std::pair<dev_t, ino_t>, Copy> copies_;
  Records records_;
};

}  // namespace

PruneResult prune(const fs::path& input, const fs::path& output,
                  const std::vector<std::string>& keep, const Options& options) {
  // With no paths, this only refuses options that are wrong.
  read_files({}, options);
  if (output.empty()) refuse("the output's name is empty");
  PruneResult result{.input = input, .output = output, .cards = keep};
  Pruner pruner(keep, options, result);
  const auto work = [&] {
    if (fs::is_other(input))
      fail_in_file(input, "prune needs a file or a folder, and not a pipe or a device");
    fs::is_directory(input) ? FolderCopier(pruner, result).run() : prune_file(pruner, result);
  };
  try {
    options.threads ? with_threads(*options.threads, work) : work();
  } catch (const fs::filesystem_error& error) {
    fail_in_file(error.path1(), error.code().message());
  }
  std::ranges::stable_sort(result.pruned, std::greater(), [](const PrunedFile& file) {
    return file.before - std::min(file.before, file.after);
  });
  std::ranges::stable_sort(result.left, std::greater(), &UnprunedCode::bytes);
  return result;
}

}  // namespace tilework::inspect
