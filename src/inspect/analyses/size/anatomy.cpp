#include "inspect/analyses/size/anatomy.h"

#include <algorithm>
#include <unordered_map>

#include "inspect/formats/amd/code_object.h"
#include "inspect/formats/elf.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view mercury_code = ".nv.capmerc.text.";

constexpr auto purposes_by_name = std::to_array<std::pair<std::string_view, Purpose>>({
    {".nv.constant", Purpose::Constants},
    {".nv.merc.", Purpose::Mercury},
    {".nv.capmerc.", Purpose::Mercury},
    {".debug", Purpose::Debug},
    {".nv_debug", Purpose::Debug},
    {".rel.debug", Purpose::Debug},
    {".rela.debug", Purpose::Debug},
    {".rel.nv_debug", Purpose::Debug},
    {".rela.nv_debug", Purpose::Debug},
    {".rodata", Purpose::Constants},
    {".hash", Purpose::Symbols},
    {".gnu.hash", Purpose::Symbols},
    {".dynamic", Purpose::Metadata},
});

Purpose purpose_of(const Elf& elf, const ElfSection& section) {
  using enum SectionType;
  if (section.is_code()) return Purpose::Code;
  const std::string_view name = elf.name_onwards(section).value_or("");
  for (const auto& [prefix, purpose] : purposes_by_name) {
    if (name.starts_with(prefix)) return purpose;
  }
  if (std::ranges::count(std::array{Symbols, DynamicSymbols, Strings, SymbolSections},
                         section.type) > 0)
    return Purpose::Symbols;
  return section.is_writable() ? Purpose::Data : Purpose::Metadata;
}

/// ptxas writes .debug_frame whatever it is asked for.
bool is_strippable(std::string_view name) {
  for (const std::string_view prefix : {".nv.merc", ".rela", ".rel"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return (name.starts_with(".debug") || name.starts_with(".nv_debug")) &&
         !name.starts_with(".debug_frame");
}

/// One share for each section. Bytes that several sections hold go to the first.
std::vector<Share> share_by_section(const Elf& elf) {
  std::vector<Share> shares(elf.sections().size());
  std::vector<std::pair<std::uint64_t, std::uint32_t>> by_offset;
  for (const ElfSection& section : elf.sections()) {
    if (!elf.is_stored(section) || !fits(section.offset, section.size, elf.region().size()))
      continue;
    by_offset.emplace_back(section.offset, section.index);
    shares[section.index].purpose = purpose_of(elf, section);
    shares[section.index].is_strippable = is_strippable(elf.name_onwards(section).value_or(""));
  }
  if (!std::ranges::is_sorted(by_offset)) std::ranges::sort(by_offset);
  std::uint64_t taken = 0;
  for (const auto& [offset, index] : by_offset) {
    const std::uint64_t start = std::max(taken, offset);
    taken = std::max(start, offset + elf.sections()[index].size);
    shares[index].bytes = taken - start;
  }
  return shares;
}

class Dissection {
 public:
  Dissection(const Region& region, std::string_view bytes, std::span<const Kernel> kernels)
      : region_(region), bytes_(bytes), kernels_(kernels) {}

  /// Each function has sections of its own, which point at the one that holds its code.
  void cubin() {
    const Elf elf(region_);
    shares_ = share_by_section(elf);
    std::unordered_map<std::string_view, std::uint32_t> by_name;
    const bool has_mercury = std::ranges::count(shares_, Purpose::Mercury, &Share::purpose) > 0;
    for (std::uint32_t i = 0; i < kernels_.size(); ++i) {
      const Kernel& kernel = kernels_[i];
      if (!kernel.code_bytes) continue;
      shares_.at(kernel.location.section->index).kernel = i;
      if (has_mercury) by_name.emplace(kernel.name, i);
    }
    for (const ElfSection& section : elf.sections()) {
      if (shares_[section.index].purpose != Purpose::Mercury ||
          !elf.name_starts_with(section, mercury_code))
        continue;
      const std::string_view name = elf.name(section).value_or(mercury_code);
      region_.quota().spend(name.size());
      const auto found = by_name.find(name.substr(mercury_code.size()));
      if (found != by_name.end()) shares_[section.index].kernel = found->second;
    }
    for (const ElfSection& section : elf.sections()) {
      // In these, the field is a symbol's number.
      if (section.is_code() || is_symbolic(elf, section)) continue;
      if (section.info < shares_.size() && section.index != 0)
        shares_[section.index].kernel = shares_[section.info].kernel;
    }
  }

  /// Kernels share their sections, so each claims its bytes from those.
  void code_object() {
    const Elf elf(region_);
    shares_ = share_by_section(elf);
    std::unordered_map<std::string_view, std::uint32_t> by_symbol;
    for (std::uint32_t i = 0; i < kernels_.size(); ++i) {
      const Kernel& kernel = kernels_[i];
      by_symbol.emplace(code_symbol_of(kernel), i);
      const Section* section = kernel.location.section.get();
      if (section != nullptr && section->index < elf.sections().size() &&
          elf.sections()[section->index].type == SectionType::Note)
        claim(i, section->index, kernel.location.size);
    }
    const ElfSection* table = elf.symbols();
    if (table == nullptr) return;
    const SymbolTable symbols(elf, *table);
    for (std::uint64_t i = 1; i < symbols.size(); ++i) {
      const ElfSymbol symbol = symbols[i];
      if (symbol.section == 0 || symbol.section >= elf.sections().size()) continue;
      const std::string_view name = symbols.name(symbol);
      region_.quota().spend(name.size());
      const auto found = by_symbol.find(without_descriptor(name));
      if (found == by_symbol.end()) continue;
      claim(found->second, symbol.section, symbol.size);
    }
  }

  /// For a format in which a kernel's location is all that is its own.
  void stretches(Purpose purpose) {
    shares_ = {{.purpose = purpose, .bytes = bytes_.size()}};
    for (std::uint32_t i = 0; i < kernels_.size(); ++i) {
      const Location& place = kernels_[i].location;
      if (fits(place.offset - region_.origin(), place.size, bytes_.size())) claim(i, 0, place.size);
    }
  }

  std::vector<Share> finish() {
    std::uint64_t rest = bytes_.size();
    for (const Share& share : shares_) rest -= share.bytes;
    shares_.push_back({.bytes = rest});
    std::erase_if(shares_, [](const Share& share) { return share.bytes == 0; });
    const auto key = [](const Share& share) {
      return std::tuple(share.kernel, share.purpose, share.is_strippable);
    };
    std::ranges::sort(shares_, {}, key);
    std::vector<Share> merged;
    std::uint32_t next_kernel = 0;
    const auto reach = [&](std::size_t kernel) {
      for (; next_kernel < std::min(kernel, kernels_.size()); ++next_kernel)
        merged.push_back({next_kernel, Purpose::Code});
      if (next_kernel == kernel) ++next_kernel;
    };
    for (const Share& share : shares_) {
      reach(share.kernel);
      if (merged.empty() || key(merged.back()) != key(share))
        merged.push_back({share.kernel, share.purpose, 0, share.is_strippable});
      merged.back().bytes += share.bytes;
    }
    reach(kernels_.size());
    return merged;
  }

 private:
  static bool is_symbolic(const Elf& elf, const ElfSection& section) {
    return section.type == SectionType::Symbols || elf.name_starts_with(section, mercury_code) ||
           elf.name_starts_with(section, ".nv.merc.symtab");
  }

  void claim(std::uint32_t kernel, std::size_t from, std::uint64_t bytes) {
    const Share claimed{kernel, shares_[from].purpose, std::min(bytes, shares_[from].bytes)};
    shares_[from].bytes -= claimed.bytes;
    shares_.push_back(claimed);
  }

  const Region& region_;
  std::string_view bytes_;
  std::span<const Kernel> kernels_;
  std::vector<Share> shares_;
};

}  // namespace

std::string_view to_string(Purpose purpose) {
  return std::array{"code", "mercury",      "constants", "data", "debug",   "symbols", "metadata",
                    "ptx",  "intermediate", "headers",   "host", "deleted", "unread"}
      .at(static_cast<std::size_t>(purpose));
}

std::vector<Share> dissect(const Object& object, std::string_view bytes,
                           std::span<const Kernel> kernels, const Options& options) {
  const std::uint64_t origin = object.compression == Compression::None ? object.location.offset : 0;
  Quota quota(options, bytes.size());
  const Region region(std::make_shared<Storage>(bytes, origin),
                      {.offset = origin, .size = bytes.size()}, quota);
  Dissection dissection(region, bytes, kernels);
  if (is_compiled(object.kind)) {
    // The payload's reader has reported any damage already.
    if (damage_in(
            [&] { object.kind == Kind::Cubin ? dissection.cubin() : dissection.code_object(); }))
      dissection.stretches(Purpose::Unread);
  } else {
    dissection.stretches(object.kind == Kind::Ptx ? Purpose::Ptx : Purpose::Intermediate);
  }
  return dissection.finish();
}

}  // namespace tilework::inspect
