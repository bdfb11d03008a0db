// Writing a folder so that a failure leaves the old one whole, and no one else's file is lost.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace tilework {

/// A new folder beside its destination, which it replaces on `commit` or else never.
class PendingFolder {
 public:
  /// The relative paths of the files that Tilework wrote in an old folder.
  using OwnFiles = std::function<std::set<std::string>(const std::filesystem::path& folder)>;

  /// Throws Error, as `commit` does, if the destination is a file or holds any that is not ours.
  PendingFolder(const std::filesystem::path& destination, OwnFiles own_files);
  PendingFolder(const PendingFolder&) = delete;
  PendingFolder& operator=(const PendingFolder&) = delete;
  ~PendingFolder();

  /// Adds a new file of these parts, laid end to end. The name may have folders in it.
  void write(const std::string& name, std::span<const std::string_view> parts) const;
  void write(const std::string& name, std::string_view content) const {
    write(name, {&content, 1});
  }
  /// Where to put anything else.
  const std::filesystem::path& path() const { return path_; }
  void commit();

 private:
  /// Whether there is an old folder.
  bool check_destination() const;
  [[noreturn]] void refuse(const std::string& reason) const;

  std::filesystem::path destination_;  // As messages give it.
  std::filesystem::path replaces_;
  std::filesystem::path path_;
  OwnFiles own_files_;
};

/// A name for a file, without its extension, that is safe whatever the text holds. Different texts
/// get different names, and one of letters, digits and `_.-` is usually kept as it is.
std::string safe_file_name(std::string_view name);

}  // namespace tilework
