#include "support/error.h"

#include <array>
#include <cerrno>
#include <system_error>

namespace tilework {
namespace {

// A longer line is shown as a window around the caret.
constexpr std::size_t max_shown_characters = 160;

std::string painted(std::string_view words, std::string_view code, bool colour) {
  return colour ? text("\x1b[{}m{}\x1b[0m", code, words) : std::string(words);
}

std::string excerpt(const Diagnostic& diagnostic, bool colour) {
  const auto column = static_cast<std::size_t>(std::max(diagnostic.column, 1));
  const std::size_t first = column > max_shown_characters ? column - max_shown_characters / 2 : 1;
  std::string line = first > 1 ? "..." : "";
  std::string indent(line.size(), ' ');
  std::size_t character = 0;
  for (const char c : printable(diagnostic.source_line)) {
    const bool starts_character = !is_utf8_continuation(c);
    if (starts_character) ++character;
    if (character < first) continue;
    if (character >= first + max_shown_characters) {
      line += "...";
      break;
    }
    line += c;
    if (starts_character && character < column) indent += c == '\t' ? '\t' : ' ';
  }
  return text("\n{}\n{}{}", line, indent, painted("^", "1;32", colour));
}

}  // namespace

std::string to_string(const Diagnostic& diagnostic, bool colour) {
  std::string place = printable(diagnostic.file);
  if (diagnostic.line > 0) place += text(":{}:{}", diagnostic.line, diagnostic.column);
  std::string result = place.empty() ? "" : painted(place + ":", "1", colour) + " ";
  constexpr std::array<std::array<std::string_view, 2>, 3> labels{
      {{"error:", "1;31"}, {"warning:", "1;35"}, {"note:", "1;36"}}};
  const auto& [label, code] = labels.at(static_cast<std::size_t>(diagnostic.severity));
  result += painted(label, code, colour);
  result += " " + diagnostic.message;
  if (diagnostic.offset) result += text(" (at byte {})", *diagnostic.offset);
  if (!diagnostic.source_line.empty()) result += excerpt(diagnostic, colour);
  return result;
}

Error::Error(std::string message, ErrorKind kind)
    : Error(std::vector<Diagnostic>{{.message = std::move(message)}}, kind) {}

Error::Error(std::vector<Diagnostic> diagnostics, ErrorKind kind)
    : kind_(kind),
      diagnostics_(std::move(diagnostics)),
      text_(join(diagnostics_, "\n", [](const Diagnostic& each) { return to_string(each); })) {}

void fail_in_file(const std::filesystem::path& file, std::string message,
                  std::optional<std::uint64_t> offset) {
  throw Error({Diagnostic{.message = std::move(message), .file = file, .offset = offset}});
}

void internal_error(std::string_view what) {
  fail("internal fault in Tilework: {}; please report it with this program", what);
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace tilework
