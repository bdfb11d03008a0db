#include "inspect/report/kernel_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "inspect/report/selector.h"
#include "support/numbers.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view decimal = "0123456789";
constexpr std::string_view hexadecimal = "0123456789abcdef";
constexpr std::size_t hash_digits = 8;
constexpr std::size_t most_length_digits = 4;

/// nvcc follows each of these with the id of a module, within one identifier of a mangled name.
struct Scope {
  std::string_view prefix, replacement;
};
constexpr std::array<Scope, 2> scopes{
    {{"_GLOBAL__N__", "12_GLOBAL__N_1"}, {"_INTERNAL_", "9_INTERNAL"}}};

/// With -rdc nvcc puts this before a static kernel's name, then a module's id and its length.
constexpr std::string_view static_prefix = "__nv_static_";
/// With -fgpu-rdc clang puts one of these and a hash after it: for HIP, and then for CUDA.
constexpr std::array<std::string_view, 4> suffixes{".intern.", ".static.", "__intern__",
                                                   "__static__"};

/// Takes "4_k_cu" from the front, and returns "k_cu". Empty if the text does not start so.
std::string_view take_counted(std::string_view& rest) {
  const std::size_t digits = rest.substr(0, most_length_digits + 1).find_first_not_of(decimal);
  if (digits == std::string_view::npos || rest[digits] != '_') return {};
  const std::size_t length = parse_number<std::size_t>(rest.substr(0, digits)).value_or(0);
  if (length == 0 || length > rest.size() - digits - 1) return {};
  const std::string_view counted = rest.substr(digits + 1, length);
  rest.remove_prefix(digits + 1 + length);
  return counted;
}

/// A module's id is a hash of its path, its file's name, and a tail: cd892475_4_k_cu__Z2goPi.
std::string_view take_unit(std::string_view& id) {
  if (id.substr(0, hash_digits + 1).find_first_not_of(hexadecimal) == hash_digits &&
      id[hash_digits] == '_')
    id.remove_prefix(hash_digits + 1);
  return take_counted(id);
}

std::string_view without_suffix(std::string_view name) {
  const std::size_t hash = name.find_last_not_of(hexadecimal) + 1;
  if (name.size() - hash < hash_digits) return name;
  for (const std::string_view suffix : suffixes) {
    if (name.substr(0, hash).ends_with(suffix)) return name.substr(0, hash - suffix.size());
  }
  return name;
}

std::string_view without_prefix(std::string_view name, std::string& unit) {
  if (!name.starts_with(static_prefix)) return name;
  std::string_view rest = name.substr(static_prefix.size());
  std::string_view id = take_counted(rest);
  if (id.empty() || !rest.starts_with('_')) return name;
  id.remove_prefix(1);
  unit = take_unit(id);
  return rest.substr(1);
}

std::string without_ids(std::string_view name, const Scope& scope, std::string& unit) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = name.find(scope.prefix); at != std::string_view::npos;
       at = name.find(scope.prefix, std::max(at + 1, copied))) {
    std::string_view rest = name.substr(at + scope.prefix.size());
    const std::string_view file = take_unit(rest);
    if (file.empty()) continue;
    // The identifier before may end in digits too, so the length is the fewest that cover the id.
    const std::size_t least = name.size() - at - rest.size();
    for (std::size_t digits = 1; digits <= std::min(at - copied, most_length_digits); ++digits) {
      const std::size_t length =
          parse_number<std::size_t>(name.substr(at - digits, digits)).value_or(0);
      if (length < least || length > name.size() - at) continue;
      result.append(name.substr(copied, at - digits - copied)).append(scope.replacement);
      copied = at + length;
      if (unit.empty()) unit = file;
      break;
    }
  }
  return result.append(name.substr(copied));
}

}  // namespace

StableName stable_name(std::string_view stored) {
  StableName stable;
  stable.name = without_prefix(without_suffix(stored), stable.unit);
  for (const Scope& scope : scopes) stable.name = without_ids(stable.name, scope, stable.unit);
  return stable;
}

std::string without_lambda_numbers(const std::string& mangled) {
  if (!mangled.starts_with("_Z") ||
      std::ranges::none_of(std::array{"Ul", "$_", "__nv_dl_"}, [&](const char* mark) {
        return mangled.find(mark) != std::string::npos;
      }))
    return mangled;
  // GCC's {lambda(int)#2}, Clang's $_1, and the last argument of nvcc's __nv_dl_tag<F, f, 2u>.
  static const std::unique_ptr<RE2> number = compile_name_pattern(R"((\)#|\$_)[0-9]+)");
  static const std::unique_ptr<RE2> tag =
      compile_name_pattern("(__nv_dl_(?:trailing_return_)?tag<.*?, )[0-9]+u>");
  std::string name = demangle(mangled);
  return RE2::GlobalReplace(&name, *number, "\\1") + RE2::GlobalReplace(&name, *tag, "\\1>") > 0
             ? name
             : mangled;
}

std::string_view without_signature(std::string_view demangled) {
  int depth = 0;
  for (std::size_t i = demangled.ends_with(')') ? demangled.size() : 0; i-- > 1;) {
    depth += static_cast<int>(demangled[i] == ')') - static_cast<int>(demangled[i] == '(');
    if (depth == 0) return demangled.substr(0, i);
  }
  return demangled;
}

}  // namespace tilework::inspect
