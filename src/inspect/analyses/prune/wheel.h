// Copies a wheel or another zip, with its binaries pruned.
#pragma once

#include "inspect/analyses/prune/pruner.h"
#include "support/files.h"

namespace tilework::inspect::pruning {

/// Members that do not change keep their compressed bytes. `name` is the wheel's within a folder.
void prune_wheel(Pruner& pruner, const std::filesystem::path& input, const std::string& name,
                 const std::filesystem::path& output, const std::filesystem::path& shown_output);

}  // namespace tilework::inspect::pruning
