#include "inspect/formats/dependencies.h"

#include <algorithm>
#include <map>

#include "inspect/formats/amd/code_object.h"
#include "inspect/formats/elf.h"
#include "inspect/formats/fingerprints.h"
#include "inspect/report/kernel_names.h"

namespace tilework::inspect {
namespace {

/// Hashes, by the index of a section.
using BySection = std::map<std::uint32_t, std::uint64_t>;

/// What a linker or a loader will write into each section, in order.
BySection relocations_of(const Elf& elf, const SymbolTable& symbols) {
  BySection hashes;
  std::map<std::uint32_t, std::uint64_t> names;
  const std::uint64_t word = elf.header().wide ? 8 : 4;
  for (const ElfSection& section : elf.sections()) {
    const bool has_addends = section.type == SectionType::Relocations;
    if (!has_addends && section.type != SectionType::BareRelocations) continue;
    const Block records = elf.contents(section);
    elf.region().quota().spend(records.size());
    const std::uint64_t size = word * (has_addends ? 3 : 2);
    std::uint64_t& hash = hashes[section.info];
    for (std::uint64_t at = 0; at + size <= records.size(); at += size) {
      const std::uint32_t index = word == 8 ? records.u32(at + 12) : records.u32(at + 4) >> 8U;
      if (index >= symbols.size() || symbols[index].section == section.info) continue;
      const auto [name, is_new] = names.try_emplace(index);
      if (is_new) {
        const std::string_view stored = symbols.name(symbols[index]);
        elf.region().quota().spend(stored.size());
        name->second = hash_of(without_lambda_numbers(stable_name(stored).name));
      }
      hash = hash_of(records.view().substr(at + 2 * word, size - 2 * word), hash + name->second);
    }
  }
  return hashes;
}

void of_cubin(const Elf& elf, BySection& relocations, std::span<Kernel* const> kernels) {
  BySection own;
  for (const Kernel* kernel : kernels) own[kernel->location.section->index] = 0;
  std::uint64_t shared = 0;
  for (const ElfSection& section : elf.sections()) {
    const bool is_bank = elf.name_starts_with(section, ".nv.constant");
    if (const auto owner = own.find(is_bank ? section.info : section.index); owner != own.end()) {
      owner->second += relocations[section.index];
    } else if (elf.is_stored(section) &&
               (is_bank || section.is_code() || elf.name_starts_with(section, ".nv.global.init"))) {
      elf.region().quota().spend(section.size);
      shared += hash_of(elf.contents(section).view(), relocations[section.index]);
    }
  }
  for (Kernel* kernel : kernels)
    kernel->dependencies = shared + own[kernel->location.section->index];
}

/// Functions are aligned with zeros, s_nop or s_code_end.
Bytes without_padding(const Bytes& code) {
  const auto is_padding = [&](std::uint64_t at) {
    return std::ranges::count(std::array{0U, 0xBF800000U, 0xBF9F0000U}, code.u32(at)) > 0;
  };
  std::uint64_t start = 0;
  std::uint64_t end = code.size();
  while (start + 4 <= end && is_padding(start)) start += 4;
  while (start + 4 <= end && is_padding(end - 4)) end -= 4;
  return code.slice(start, end - start);
}

/// Code reaches a function or data only through s_getpc or s_swappc. These are their opcodes in
/// each generation; to take another word for one only costs precision.
bool reaches_out(const Bytes& code) {
  constexpr std::array<std::uint32_t, 6> opcodes{0x1C, 0x1E, 0x1F, 0x21, 0x47, 0x49};
  constexpr std::uint32_t scalar_with_one_operand = 0x17D;
  for (std::uint64_t at = 0; at + 4 <= code.size(); at += 4) {
    if (code.u32(at) >> 23U == scalar_with_one_operand &&
        std::ranges::count(opcodes, code.u8(at + 1)) > 0)
      return true;
  }
  return false;
}

/// All that is loaded, but for the kernels and their descriptors. Data may have no symbols.
void of_code_object(const Elf& elf, const SymbolTable& symbols, BySection& relocations,
                    std::span<Kernel* const> kernels) {
  std::map<std::string_view, Kernel*> by_symbol;
  for (Kernel* kernel : kernels) by_symbol.emplace(code_symbol_of(*kernel), kernel);
  std::map<std::uint32_t, std::map<std::uint64_t, std::pair<std::uint64_t, Kernel*>>> skipped;
  for (std::uint64_t i = 1; i < symbols.size(); ++i) {
    const ElfSymbol symbol = symbols[i];
    const std::string_view name = symbols.name(symbol);
    elf.region().quota().spend(name.size());
    const auto found = by_symbol.find(name);
    Kernel* kernel = found != by_symbol.end() ? found->second : nullptr;
    if (kernel != nullptr || name.ends_with(".kd"))
      skipped[symbol.section][symbol.value] = {symbol.size, kernel};
  }
  std::vector<Kernel*> dependent;
  std::uint64_t hash = 0;
  for (const ElfSection& section : elf.sections()) {
    if (section.type != SectionType::Progbits || !section.is_loaded()) continue;
    const Block content = elf.contents(section);
    elf.region().quota().spend(content.size());
    const std::uint64_t base = elf.header().relocatable ? 0 : section.address;
    std::uint64_t from = 0;
    const auto add_until = [&](std::uint64_t end) {
      const Bytes part = content.slice(from, end - from);
      const Bytes kept = section.is_code() ? without_padding(part) : part;
      if (!kept.empty()) hash = hash_of(kept.view(), hash);
    };
    for (const auto& [address, symbol] : skipped[section.index]) {
      const auto [size, kernel] = symbol;
      const std::uint64_t start = std::clamp<std::uint64_t>(address - base, from, content.size());
      add_until(start);
      from = start + std::min<std::uint64_t>(size, content.size() - start);
      if (kernel != nullptr && reaches_out(content.slice(start, from - start)))
        dependent.push_back(kernel);
    }
    add_until(content.size());
    if (section.is_code()) hash += relocations[section.index];
  }
  for (Kernel* kernel : dependent) kernel->dependencies = hash;
}

}  // namespace

void set_dependencies(PayloadFacts& facts) {
  const Elf elf(facts.region);
  if (elf.symbols() == nullptr) return;
  const SymbolTable symbols(elf, *elf.symbols());
  BySection relocations = relocations_of(elf, symbols);
  std::vector<Kernel*> kernels;
  for (Kernel& kernel : facts.kernels) {
    if (kernel.entry && kernel.fingerprint) kernels.push_back(&kernel);
  }
  facts.object.kind == Kind::Cubin ? of_cubin(elf, relocations, kernels)
                                   : of_code_object(elf, symbols, relocations, kernels);
}

}  // namespace tilework::inspect
