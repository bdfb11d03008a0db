// What a driver makes of one container on one card.
#pragma once

#include "inspect/analyses/audit/containers.h"

namespace tilework::inspect::audit {

struct Machine {
  Card card;
  std::optional<Driver> driver;  ///< Unset: any that supports the card.
  bool require_native = false;
};

struct LoadResult {
  Runs runs = Runs::No;
  Check check = Check::RunsOn;  ///< The one that is not met.
  /// Why it does not run, or is unknown. Empty if that is because its image could not be read.
  std::string why;
  std::optional<Need> need;  ///< Unset if no driver would run it.
  std::optional<Cause> cause;
};

/// Whether no other image of the container suits the machine better. Among link inputs, a linker
/// chooses as a driver would.
bool is_chosen(const Image& image, const Container& container, const Machine& machine);

/// One for each of the container's kernels.
std::vector<LoadResult> load(const Container& container, const Machine& machine);

}  // namespace tilework::inspect::audit
