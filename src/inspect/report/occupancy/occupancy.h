// Works out how much of a multiprocessor a kernel can keep busy, and what stops it there.
#pragma once

#include "tilework/inspect.h"

namespace tilework::inspect {

/// Throws Error if no GPU could be asked for such a launch.
void check_launch(const Launch& launch);

/// Sets the kernel's occupancy from its other fields alone, and replaces any earlier result. If a
/// compiled entry point has none, its limitations say why.
void set_occupancy(Kernel& kernel, const Launch& launch);

/// Why not even one block fits on a card of this target, in the launch that its occupancy assumes.
/// Where the block's size is only a guess, the smallest counts.
Text launch_fault(const Kernel& kernel, const std::string& target);

}  // namespace tilework::inspect
