#include "ir/messages.h"

#include <cmath>
#include <cstdio>

#include "support/text.h"

namespace tilework::ir {
namespace {

constexpr std::size_t max_width_digits = 3;

struct Conversion {
  std::string
      prefix;  ///< From the percent sign up to any length, which the operand's type decides.
  char letter = 0;
  char takes = '?';
};

/// Takes the conversion that starts `format` off it.
Conversion take_conversion(std::string_view& format) {
  const std::string_view whole = format;
  const auto skip = [&](std::string_view set, std::size_t most) {
    format.remove_prefix(std::min({format.find_first_not_of(set), format.size(), most}));
  };
  format.remove_prefix(1);
  skip("-+ #0", SIZE_MAX);
  skip("0123456789", max_width_digits);
  if (format.starts_with('.')) {
    format.remove_prefix(1);
    skip("0123456789", max_width_digits);
  }
  Conversion conversion{std::string(whole.substr(0, whole.size() - format.size()))};
  skip("hljztL", 2);
  if (format.empty()) return conversion;
  conversion.letter = format.front();
  format.remove_prefix(1);
  for (const std::string_view letters : {"diuoxXc", "fFeEgGaA", "p", "%"}) {
    if (letters.find(conversion.letter) != std::string_view::npos)
      conversion.takes = letters.front();
  }
  return conversion;
}

template <typename Number>
std::string formatted(const std::string& pattern, Number number) {
  std::string out(static_cast<std::size_t>(std::snprintf(nullptr, 0, pattern.c_str(), number)),
                  '\0');
  std::snprintf(out.data(), out.size() + 1, pattern.c_str(), number);
  return out;
}

std::string element_text(const Conversion& conversion, Bits bits, Scalar type) {
  const char letter = conversion.letter;
  if (conversion.takes == 'p') return text("{:#x}", bits);
  if (letter == 'c') return formatted(conversion.prefix + letter, static_cast<int>(bits));
  if (conversion.takes == 'f') {
    // The sign of a NaN depends on the processor that made it.
    const double value = float_value(bits, type);
    return formatted(conversion.prefix + letter, std::isnan(value) ? std::abs(value) : value);
  }
  const bool is_signed = (letter == 'd' || letter == 'i') && type != Scalar::I1;
  return formatted(conversion.prefix + "ll" + letter,
                   is_signed ? signed_value(bits, type) : static_cast<long long>(bits));
}

void append_tile(std::string& out, std::span<const std::int64_t> shape,
                 const std::function<std::string()>& next_element) {
  if (shape.empty()) {
    out += next_element();
    return;
  }
  out += '[';
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i > 0) out += ", ";
    append_tile(out, shape.subspan(1), next_element);
  }
  out += ']';
}

}  // namespace

std::string print_conversions(std::string_view format) {
  std::string conversions;
  for (std::size_t next = 0; (next = format.find('%')) != std::string_view::npos;) {
    format.remove_prefix(next);
    if (const char takes = take_conversion(format).takes; takes != '%') conversions += takes;
  }
  return conversions;
}

std::string print_text(const Kernel& kernel, const Op& print,
                       const std::function<Bits(std::size_t, std::int64_t)>& element) {
  std::string_view format = print.string(Attr::Message);
  std::string out;
  for (std::size_t operand = 0, next = 0; (next = format.find('%')) != std::string_view::npos;) {
    out += format.substr(0, next);
    format.remove_prefix(next);
    const Conversion conversion = take_conversion(format);
    if (conversion.takes == '%') {
      out += '%';
      continue;
    }
    const Type& type = kernel.type(print.group(Role::Items)[operand]);
    std::int64_t index = 0;
    append_tile(out, type.shape,
                [&] { return element_text(conversion, element(operand, index++), type.element); });
    ++operand;
  }
  return out += format;
}

bool gives_own_index(const Op& op) {
  return op.has(Attr::Detail) && op.string(Attr::Detail).ends_with(']');
}

std::string assert_text(const Kernel& kernel, const Op& check, std::int64_t lane,
                        std::span<const std::int64_t> details) {
  std::string detail = check.string(Attr::Detail);
  for (const std::int64_t value : details) {
    detail.replace(detail.find("{}"), 2, std::to_string(value));
  }
  std::string message = printable(check.string(Attr::Message)) + detail;
  // A front end's own checks name their faults.
  if (!check.has(Attr::Detail)) message = "failed assert" + (message.empty() ? "" : ": " + message);
  if (gives_own_index(check)) return message;
  return message + at_element(kernel.type(check.operand(Role::Condition)).shape, lane);
}

std::string at_element(const Shape& shape, std::int64_t lane) {
  if (shape.empty()) return {};
  Shape place = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    place[axis] = lane / place[axis] % shape[axis];
  }
  return text(", at element [{}] of the tile", join_numbers(place, ", "));
}

}  // namespace tilework::ir
