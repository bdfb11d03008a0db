#include "support/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "support/drafts.h"
#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/syncing.h"
#include "support/unicode.h"

namespace tilework {

namespace fs = std::filesystem;

namespace {

/// Where an old folder waits while a new one is moved in. It is no draft, so it is never swept up.
fs::path aside_of(const fs::path& folder) {
  return folder.parent_path() /
         text(".{}.tilework-old", safe_file_name(folder.filename().native()));
}

/// False, with `errno` set, if nothing has moved. Afterwards the old folder is at `made`.
bool exchange(const fs::path& made, const fs::path& old) {
  if (renameat2(AT_FDCWD, made.c_str(), AT_FDCWD, old.c_str(), RENAME_EXCHANGE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // Some file systems, NFS among them, cannot do it in one step.
  const fs::path aside = aside_of(old);
  std::error_code ignored;
  fs::remove_all(aside, ignored);
  if (std::rename(old.c_str(), aside.c_str()) != 0) return false;
  const bool placed = std::rename(made.c_str(), old.c_str()) == 0;
  const int cause = errno;
  std::rename(aside.c_str(), (placed ? made : old).c_str());
  errno = cause;
  return placed;
}

}  // namespace

PendingFolder::PendingFolder(const fs::path& destination, OwnFiles own_files)
    : destination_(destination), own_files_(std::move(own_files)) {
  if (destination.empty()) refuse("a folder's name is empty");
  std::error_code error;
  replaces_ = fs::weakly_canonical(fs::absolute(destination, error), error);
  if (error) refuse(error.message());
  if (!replaces_.has_filename()) replaces_ = replaces_.parent_path();
  // An exchange in steps may have been killed half way.
  if (!fs::exists(replaces_, error)) std::rename(aside_of(replaces_).c_str(), replaces_.c_str());
  remove_abandoned_drafts(replaces_);
  check_destination();
  make_synced_folders(replaces_.parent_path(), error);
  if (error) refuse(error.message());

  remove_abandoned_drafts(replaces_.parent_path());
  std::optional<fs::path> draft = make_draft_folder(replaces_.parent_path(), ACCESSPERMS);
  if (!draft) refuse(last_system_error());
  path_ = std::move(*draft);
}

PendingFolder::~PendingFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool PendingFolder::check_destination() const {
  std::error_code error;
  const fs::file_status old = fs::symlink_status(replaces_, error);
  if (old.type() == fs::file_type::not_found) return false;
  if (error) refuse(error.message());
  if (!fs::is_directory(old)) refuse("a file has that name; remove it, or choose another name");
  if (std::error_code unknown; fs::equivalent(replaces_, ".", unknown))
    refuse("it is the current folder, which cannot be replaced; name a new one inside it");

  const std::set<std::string> own = own_files_(replaces_);
  for (fs::recursive_directory_iterator it(replaces_, error), end; !error && it != end;
       it.increment(error)) {
    const std::string name = it->path().lexically_relative(replaces_);
    const fs::file_status status = it->symlink_status(error);
    const auto inside = own.lower_bound(name + '/');
    if (fs::is_directory(status) ? inside != own.end() && inside->starts_with(name + '/')
                                 : fs::is_regular_file(status) && own.contains(name))
      continue;
    refuse(text("it holds {}, which this command did not write; name a new or empty folder",
                excerpt_of(name)));
  }
  if (error) refuse(error.message());
  return true;
}

void PendingFolder::write(const std::string& name, std::span<const std::string_view> parts) const {
  const auto require = [&](bool done) {
    if (!done) fail_in_file(destination_ / name, "cannot write this file: " + last_system_error());
  };
  // The draft itself is not made again: if someone has removed it, the earlier files are gone.
  fs::path folder = path_;
  for (const fs::path& inner : fs::path(name).parent_path())
    require(mkdir((folder /= inner).c_str(), ACCESSPERMS) == 0 || errno == EEXIST);
  // Where case is ignored, two names can be one file.
  const fs::path path = path_ / name;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  require(descriptor >= 0 && close(descriptor) == 0 && write_parts(path, parts));
}

void PendingFolder::commit() {
  const auto require = [&](bool done) {
    if (!done) refuse(last_system_error());
  };
  std::error_code error;
  for (fs::recursive_directory_iterator it(path_, error), end; !error && it != end;
       it.increment(error))
    require(it->is_symlink(error) || (it->is_directory(error) ? sync_folder(*it) : sync_file(*it)));
  if (error) refuse(error.message());
  require(sync_folder(path_));
  require(check_destination() ? exchange(path_, replaces_)
                              : std::rename(path_.c_str(), replaces_.c_str()) == 0);
  // The destructor removes the old folder, which must not reach the disk before the exchange does.
  require(sync_folder(replaces_.parent_path()));
}

void PendingFolder::refuse(const std::string& reason) const {
  fail_in_file(destination_, "cannot write this folder: " + reason);
}

std::string safe_file_name(std::string_view name) {
  constexpr std::size_t longest = 200;
  constexpr std::size_t digest_digits = 32;
  std::string safe;
  for (const char c : name) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '_' || ((c == '.' || c == '-') && !safe.empty());
    safe += plain ? std::string(1, c) : text("%{:02X}", static_cast<unsigned char>(c));
  }
  if (!safe.empty() && safe.size() <= longest) return safe;
  return safe.substr(0, longest - digest_digits) + '~' +
         sha256_hex({name}).substr(0, digest_digits);
}

}  // namespace tilework
