// How two builds of one kernel differ, and how much each difference matters.
#pragma once

#include "tilework/diff.h"

namespace tilework::inspect {

/// The new build of the kernel, or the old one if it was removed.
inline const Kernel& latest_of(const KernelDiff& kernel, const Diff& diff) {
  return kernel.after ? diff.after[*kernel.after] : diff.before[*kernel.before];
}

/// The worst first.
std::vector<FactChange> compare_kernels(const Kernel& before, const Kernel& after, bool with_code);

/// The order of the result, from the worst.
enum class Concern : std::uint8_t {
  Spills,
  UnboundedStack,
  Occupancy,
  Parameters,
  Stack,
  Registers,
  Shared,
  Unknown,
  Removed,
  Size,
  Other,
  Added,
  Better,
};

Concern concern_of(const FactChange& change);
/// How far apart the two values are. 0 unless both are known.
std::uint64_t extent_of(const FactChange& change);

/// The fact's name in a table.
std::string_view label_of(Fact fact);

/// Those that the caller passes, or else those that the runtime does.
std::vector<Parameter> parameters_of(const Kernel& kernel, bool hidden);
/// Names do not count: in PTX they repeat the kernel's.
bool same_layout(const Parameter& left, const Parameter& right);

/// Each bound on a launch by its name, with its value as text if it has one.
std::vector<std::pair<std::string_view, Text>> launch_terms(const LaunchBounds& launch);

}  // namespace tilework::inspect
