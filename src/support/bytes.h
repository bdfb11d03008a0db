// The checked view through which every binary parser reads.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "support/error.h"

namespace tilework {

static_assert(std::endian::native == std::endian::little);

template <typename... Args>
[[noreturn]] void fail_at(std::uint64_t offset, fmt::format_string<Args...> pattern,
                          const Args&... arguments) {
  fail_in_file({}, format_packed(pattern, fmt::make_format_args(arguments...)), offset);
}

/// Whether `size` bytes at `offset` lie within `total`, without overflow.
constexpr bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t total) {
  return offset <= total && size <= total - offset;
}

/// Reports that `what` does not fit in `total` bytes that start at `origin`.
[[noreturn]] void fail_to_fit(std::string_view what, std::uint64_t offset, std::uint64_t size,
                              std::uint64_t origin, std::uint64_t total);

/// Untrusted bytes that know where they came from. A read outside them throws a located Error.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view data, std::uint64_t origin = 0) : data_(data), origin_(origin) {}

  std::string_view view() const { return data_; }
  std::uint64_t size() const { return data_.size(); }
  bool empty() const { return data_.empty(); }
  /// The offset of the first byte in whatever these were cut from.
  std::uint64_t origin() const { return origin_; }

  Bytes slice(std::uint64_t offset, std::uint64_t count, std::string_view what = "a field") const {
    if (!fits(offset, count, size())) fail_to_fit(what, offset, count, origin_, size());
    return Bytes({data_.data() + offset, count}, origin_ + offset);
  }

  Bytes from(std::uint64_t offset, std::string_view what = "a field") const {
    return slice(offset, size() - offset, what);
  }

  template <std::unsigned_integral Number>
  Number number(std::uint64_t offset, std::endian order = std::endian::little) const {
    Number value = 0;
    const Bytes field = slice(offset, sizeof value);
    std::memcpy(&value, field.data_.data(), field.data_.size());
    if (order == std::endian::little) return value;
    return static_cast<Number>(__builtin_bswap64(value) >> (64 - 8 * sizeof value));
  }
  std::uint8_t u8(std::uint64_t offset) const { return number<std::uint8_t>(offset); }
  std::uint16_t u16(std::uint64_t offset) const { return number<std::uint16_t>(offset); }
  std::uint32_t u32(std::uint64_t offset) const { return number<std::uint32_t>(offset); }
  std::uint64_t u64(std::uint64_t offset) const { return number<std::uint64_t>(offset); }

  /// The text from `offset` to the next NUL, which must exist.
  std::string_view c_string(std::uint64_t offset, std::string_view what) const;
  /// The text before the first NUL, or all of it.
  std::string_view until_nul() const { return data_.substr(0, data_.find('\0')); }

 private:
  std::string_view data_;
  std::uint64_t origin_ = 0;
};

/// Writes a little-endian number over part of a record.
template <std::unsigned_integral Number>
void put(std::string& record, std::size_t offset, Number value) {
  record.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace tilework
