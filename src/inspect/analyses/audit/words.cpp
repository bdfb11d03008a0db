// The words for the enumerations of an audit.
#include <algorithm>

#include "inspect/report/messages.h"
#include "support/spelling.h"
#include "tilework/audit.h"

namespace tilework::inspect::audit {
namespace {

constexpr auto check_words =
    std::to_array<std::string_view>({"coverage", "runs-on", "driver", "registers", "spills",
                                     "shared", "stack", "code-size", "occupancy", "file-size"});
constexpr auto gap_words = std::to_array<std::string_view>(
    {"damage", "unread", "no-code", "link-input", "uncompiled", "fact", "version", "unmatched"});
constexpr auto status_words =
    std::to_array<std::string_view>({"failed", "existing", "waived", "allowed", "optional"});
constexpr auto cause_words =
    std::to_array<std::string_view>({"no-code", "no-version", "cannot-launch"});
constexpr auto runs_words = std::to_array<std::string_view>({"native", "jit", "unknown", "no"});

std::size_t index_of(std::string_view word, std::span<const std::string_view> words,
                     std::string_view noun) {
  const auto found = std::ranges::find(words, squashed(word), squashed);
  if (found != words.end()) return found - words.begin();
  refuse("'{}' is no {}; there are {}", excerpt_of(word), noun, join(words, ", ", std::identity()));
}

}  // namespace

std::string_view to_string(Check check) { return check_words.at(static_cast<std::size_t>(check)); }
std::string_view to_string(Gap gap) { return gap_words.at(static_cast<std::size_t>(gap)); }
std::string_view to_string(Runs runs) { return runs_words.at(static_cast<std::size_t>(runs)); }
std::string_view to_string(Cause cause) { return cause_words.at(static_cast<std::size_t>(cause)); }
std::string_view to_string(Status status) {
  return status_words.at(static_cast<std::size_t>(status));
}

Check check_named(std::string_view word) {
  return static_cast<Check>(index_of(word, check_words, "check"));
}

Gap gap_named(std::string_view word) {
  return static_cast<Gap>(index_of(word, gap_words, "kind of unknown"));
}

}  // namespace tilework::inspect::audit
