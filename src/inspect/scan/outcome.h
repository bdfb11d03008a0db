// What a person is told on the side, about files that have been read.
#pragma once

#include <set>

#include "tilework/inspect.h"

namespace tilework::inspect {

class OutcomeBuilder {
 public:
  /// `shows_coverage` says that the result itself tells of gaps, and of files with no GPU code.
  OutcomeBuilder(const Filter& filter, bool shows_coverage)
      : filter_(filter), shows_coverage_(shows_coverage) {}

  /// `must_open` makes an error of an archive that could not be opened.
  void add(const FileReport& file, bool must_open = true);
  /// `selected` is how many kernels or payloads passed the filters.
  Outcome finish(std::uint64_t selected, std::uint64_t written);

 private:
  void warn_of_absent_targets();
  void warn(const std::string& path, std::string message);

  const Filter& filter_;
  bool shows_coverage_;
  Outcome outcome_;
  std::set<std::pair<Kind, Text>> payloads_;  ///< Their kinds and targets.
  bool any_code_ = false;
  bool any_named_file_ = false;
};

}  // namespace tilework::inspect
