// Adds the changed instructions to a diff.
#pragma once

#include "tilework/diff.h"

namespace tilework::inspect {

/// Throws Error unless the paths can be read a second time, for their code.
void require_binaries(Paths paths);

/// For those of the first `top` kernels whose code differs.
void add_instructions(Diff& diff, Paths before, Paths after, const Options& options, Count top);

}  // namespace tilework::inspect
