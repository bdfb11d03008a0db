// What becomes of every kernel on a card, and which of them are optional variants for other cards.
#pragma once

#include "inspect/analyses/audit/loading.h"

namespace tilework::inspect::audit {

struct KernelOnCard {
  const Container* container;
  KernelInImage kernel;
  LoadResult result;
  /// The library runs on the card, and its host code is taken to launch this only on others.
  bool is_optional = false;
};

inline bool launches(Runs runs) { return runs <= Runs::Jit; }

/// The kernels of the card's vendor, in the order of their containers.
std::vector<KernelOnCard> load_all(std::span<const Container> containers, const Machine& machine);

}  // namespace tilework::inspect::audit
