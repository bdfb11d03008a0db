// The difference between two lists of lines.
#pragma once

#include "tilework/diff.h"

namespace tilework::inspect {

/// The fewest changes, by Myers's method, with a little of what is around them. Past a few thousand
/// changes, each side's surplus of each line is given in place of that.
std::vector<InstructionHunk> hunks_between(std::span<const std::string> before,
                                           std::span<const std::string> after);

}  // namespace tilework::inspect
