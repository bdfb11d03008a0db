#include "support/bytes.h"

namespace tilework {

void fail_to_fit(std::string_view what, std::uint64_t offset, std::uint64_t size,
                 std::uint64_t origin, std::uint64_t total) {
  if (offset > total) {
    fail_at(origin, "{} should start at +{}, but the data has only {} bytes", what, offset, total);
  }
  fail_at(origin + offset, "{} is cut short: {} of its {} bytes are there", what, total - offset,
          size);
}

std::string_view Bytes::c_string(std::uint64_t offset, std::string_view what) const {
  if (offset > size()) fail_to_fit(what, offset, 1, origin_, size());
  const std::size_t end = data_.find('\0', offset);
  if (end == std::string_view::npos) fail_at(origin_ + offset, "{} has no closing NUL", what);
  return data_.substr(offset, end - offset);
}

}  // namespace tilework
