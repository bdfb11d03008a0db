// JSON written straight into a string, with no tree in between.
#pragma once

#include "inspect/output/columns.h"

namespace tilework::inspect {

/// A byte that is not UTF-8 becomes U+FFFD, and every control character is escaped.
void append_json_string(std::string& out, std::string_view raw);

/// One object, which is closed by `close`.
class JsonObject {
 public:
  /// With `resumed`, its brace and some members have been written already.
  explicit JsonObject(std::string& out, bool resumed = false) : out_(out), empty_(!resumed) {
    if (!resumed) out_ += '{';
  }

  /// Returns the string, for the value to be appended to.
  std::string& key(std::string_view name) {
    out_.append(empty_ ? "\"" : ", \"").append(name).append("\": ");
    empty_ = false;
    return out_;
  }
  void close() { out_ += '}'; }

 private:
  std::string& out_;
  bool empty_;
};

void append_json_cell(std::string& out, const Cell& cell);

}  // namespace tilework::inspect
