// Puts smaller members into an `ar` archive.
#pragma once

#include "inspect/analyses/prune/splice.h"
#include "inspect/io/region.h"

namespace tilework::inspect::pruning {

/// The members must be in order. Throws Error if the index of symbols is of a kind that is not
/// known.
Splice rewrite_static_library(const Region& archive,
                              std::span<const std::pair<const Object*, Splice>> members);

}  // namespace tilework::inspect::pruning
