// A diff in words, which the table and the Markdown share. All the text is escaped for a terminal.
#pragma once

#include "inspect/report/demangle.h"
#include "tilework/diff.h"

namespace tilework::inspect {

/// Such as {"registers", "32", "64", "+32"}. Any but the first may be empty.
struct ChangeWords {
  std::string what, before, after, by;
};

struct KernelWords {
  std::string name, target;
  std::string place;  ///< The member or file. Empty if each side has only one with kernels.
  std::vector<ChangeWords> changes;
  std::vector<std::string> instructions;  ///< The start of a unified diff.
};

struct MixCount {
  std::string_view key, label;
  std::uint64_t InstructionMix::* count;
};
inline constexpr auto mix_counts = std::to_array<MixCount>({
    {"total", "instructions", &InstructionMix::total},
    {"loads", "loads", &InstructionMix::loads},
    {"stores", "stores", &InstructionMix::stores},
    {"spills", "local accesses", &InstructionMix::spills},
    {"tensor", "tensor-core ops", &InstructionMix::tensor},
});

class KernelDescriber {
 public:
  explicit KernelDescriber(const Diff& diff);
  KernelWords operator()(const KernelDiff& kernel);

 private:
  const Diff& diff_;
  bool shows_place_;
  Demangler demangler_;
};

/// The kernels that have rows of their own: all but those of whole targets.
std::span<const KernelDiff> listed_kernels(const Diff& diff);

inline constexpr std::array<std::string_view, 7> target_headings{
    "Target", "Kernels", "Changed", "Added", "Removed", "Code", "Stored"};
std::array<std::string, target_headings.size()> target_cells(const TargetDiff& target);

/// The file's path, or how many files there are.
std::string name_of(const DiffSide& side);
/// Such as "4.1 MB (+398.7 kB), 3000 kernels".
std::string totals_of(const DiffSide& side, const DiffSide* earlier);
/// A sentence with the counts.
std::string conclusion_of(const Diff& diff);

/// The first few of the side's gaps, and how many more there are.
std::vector<std::string> gaps_shown(const DiffSide& side);

}  // namespace tilework::inspect
