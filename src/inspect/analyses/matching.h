// Which kernel of one build is which of another.
#pragma once

#include <span>

#include "tilework/report.h"

namespace tilework::inspect {

struct PlacedKernel {
  const FileReport* file = nullptr;
  const Kernel* kernel = nullptr;  ///< Null if this side has no such kernel.
  const Object* member = nullptr;  ///< The innermost member of an archive that holds it, if any.
};

struct KernelPair {
  PlacedKernel before, after;
};

/// Equal for two kernels whose figures are.
std::string figures_of(const Kernel& kernel);

/// Every kernel of either side is in exactly one pair. The two of a pair have the same target and
/// representation, and both or neither are relocatable. Their names are the same but for what
/// `stable_name` removes; or else they differ in C++ parameter types, and no other overload was
/// added or removed.
///
/// Among copies of one name, those of one source file pair first, then those with equal code, then
/// those with equal facts, then those in members or files of like name, and last the nearest in
/// size. A lambda's number changes when another is put before it, so names that differ only in such
/// numbers count as copies.
///
/// The pairs are in the order of `after`, and those that only `before` has come last.
std::vector<KernelPair> match_kernels(std::span<const FileReport> before,
                                      std::span<const FileReport> after);

}  // namespace tilework::inspect
