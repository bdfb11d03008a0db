// Spreads the inspector's work over threads. Exceptions reach the caller.
#pragma once

#include <cstddef>
#include <functional>

namespace tilework::inspect {

using IndexedStep = std::function<void(std::size_t)>;

/// The calls below use this many threads within `action`, and otherwise one for each core.
void with_threads(int threads, const std::function<void()>& action);

void for_each_index(std::size_t count, const IndexedStep& step);

/// Each index passes through all three. Only `work` overlaps with itself; the others go in order.
struct Stages {
  IndexedStep start, work, finish;
};
void run_pipeline(std::size_t count, std::size_t in_flight_per_thread, const Stages& stages);

}  // namespace tilework::inspect
