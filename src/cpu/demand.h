// Finds matrix products whose last rows are not needed where their tile overhangs an array.
#pragma once

#include <map>

#include "ir/module.h"

namespace tilework::cpu {

/// For a product, the one store through a view that its sums lead to, each staying in its place on
/// the way. No loop that carries them is around that store.
std::map<const ir::Op*, const ir::Op*> sole_stores(const ir::Kernel& kernel);

}  // namespace tilework::cpu
