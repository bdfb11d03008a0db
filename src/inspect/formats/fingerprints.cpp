#include "inspect/formats/fingerprints.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <unordered_map>

#include "inspect/formats/amd/code_object.h"
#include "inspect/formats/dependencies.h"
#include "inspect/formats/elf.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

/// The end of the text if the word is not there. memmem takes linear time, whatever the word.
std::size_t find_in(std::string_view whole, std::string_view word, std::size_t from) {
  const void* found =
      word.empty() ? nullptr
                   : memmem(whole.data() + from, whole.size() - from, word.data(), word.size());
  return found != nullptr ? static_cast<const char*>(found) - whole.data() : whole.size();
}

/// Leaves out what depends on the module: the function's number in its labels and its frame's name,
/// and its own name.
std::uint64_t hash_ptx(std::string_view code, std::string_view name) {
  const std::array<std::string_view, 3> marks{"$L__BB", "__local_depot", name};
  std::array<std::size_t, 3> next{};
  for (std::size_t i = 0; i < marks.size(); ++i) next[i] = find_in(code, marks[i], 0);
  std::uint64_t hash = 0;
  for (std::size_t from = 0; from < code.size();) {
    const std::size_t which = std::ranges::min_element(next) - next.begin();
    hash = hash_of(code.substr(from, next[which] - from), hash + which);
    from = std::min(code.find_first_not_of("0123456789", next[which] + marks[which].size()),
                    code.size());
    for (std::size_t i = 0; i < marks.size(); ++i) {
      if (next[i] < from) next[i] = find_in(code, marks[i], from);
    }
  }
  return hash;
}

Block code_of(const Kernel& kernel, const Region& payload) {
  return payload.read(kernel.location.offset - payload.origin(), kernel.location.size, "its code");
}

/// Literals that do not fit in an instruction are in a constant bank of the kernel's own. Bank 0
/// is only room for parameters.
void of_cubin(PayloadFacts& facts) {
  const Elf elf(facts.region);
  std::unordered_map<std::uint32_t, std::uint64_t> literals;
  for (const ElfSection& section : elf.sections()) {
    if (section.info != 0 && elf.name_starts_with(section, ".nv.constant") &&
        !elf.name_starts_with(section, ".nv.constant0."))
      literals[section.info] += hash_of(elf.contents(section).view());
  }
  for (Kernel& kernel : facts.kernels) {
    if (!kernel.code_bytes) continue;
    kernel.fingerprint =
        hash_of(code_of(kernel, facts.region).view(), literals[kernel.location.section->index]);
  }
}

void of_code_object(PayloadFacts& facts) {
  const Elf elf(facts.region);
  if (elf.symbols() == nullptr) return;
  std::unordered_map<std::string_view, Kernel*> by_symbol;
  for (Kernel& kernel : facts.kernels) by_symbol.emplace(code_symbol_of(kernel), &kernel);
  const SymbolTable symbols(elf, *elf.symbols());
  for (std::uint64_t i = 1; i < symbols.size(); ++i) {
    const ElfSymbol symbol = symbols[i];
    if (symbol.type == ElfSymbol::Type::Object || symbol.size == 0 || symbol.section == 0) continue;
    const auto found = by_symbol.find(symbols.name(symbol));
    if (found == by_symbol.end()) continue;
    const ElfSection& section = elf.section(symbol.section, "a kernel's code");
    const std::uint64_t offset =
        section.offset + symbol.value - (elf.header().relocatable ? 0 : section.address);
    found->second->fingerprint = hash_of(facts.region.read(offset, symbol.size, "its code").view());
  }
}

}  // namespace

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void set_fingerprints(PayloadFacts& facts) {
  const Kind kind = facts.object.kind;
  // The payload's reader has reported any damage already.
  damage_in([&] {
    if (is_compiled(kind)) {
      kind == Kind::Cubin ? of_cubin(facts) : of_code_object(facts);
      return set_dependencies(facts);
    }
    for (Kernel& kernel : facts.kernels) {
      const Block code = code_of(kernel, facts.region);
      kernel.fingerprint =
          kind == Kind::Ptx ? hash_ptx(code.view(), kernel.name) : hash_of(code.view());
    }
  });
}

}  // namespace tilework::inspect
