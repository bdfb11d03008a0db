#include "support/source.h"

namespace tilework {

Source::Source(std::string file_name, std::string_view content) : name(std::move(file_name)) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (content.starts_with(byte_order_mark)) content.remove_prefix(byte_order_mark.size());
  while (true) {
    const std::size_t end = content.find_first_of("\r\n");
    lines.emplace_back(content.substr(0, end));
    if (end == std::string_view::npos) break;
    content.remove_prefix(end + (content.substr(end, 2) == "\r\n" ? 2 : 1));
  }
}

Diagnostic Source::diagnostic(Position at, std::string message, Severity severity) const {
  Diagnostic result{.severity = severity, .message = std::move(message), .file = name};
  if (at.line > 0 && static_cast<std::size_t>(at.line) <= lines.size()) {
    result.line = at.line;
    result.column = at.column;
    result.source_line = lines[at.line - 1];
  }
  return result;
}

}  // namespace tilework
