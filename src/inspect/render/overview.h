// The first screen for a folder, a package or an image: a total, and the largest libraries.
#pragma once

#include <map>

#include "tilework/report.h"

namespace tilework::inspect {

/// More libraries than this do not fit on a screen with a table each.
inline constexpr std::size_t most_libraries_in_detail = 3;
inline constexpr std::size_t libraries_on_a_screen = 15;

class Overview {
 public:
  /// `root` is the folder or the file that was named.
  explicit Overview(std::string root) : root_(std::move(root)) {}

  void add(const FileReport& file);
  std::size_t library_count() const { return libraries_.size(); }
  std::string render(bool with_kernels, Count width) const;

 private:
  struct Library {
    std::uint64_t stored = 0;
    Count kernels;
    std::vector<std::string> targets;
  };

  std::string root_;
  std::uint64_t files_ = 0, bytes_ = 0;
  std::map<std::string, Library> libraries_;
  std::vector<TargetSummary> targets_;
  std::vector<std::string> gaps_;
};

}  // namespace tilework::inspect
