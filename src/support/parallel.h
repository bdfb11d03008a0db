// Spreads a few long jobs, such as compilations, over threads.
#pragma once

#include <cstddef>
#include <functional>

namespace tilework {

/// The cores that this process may use.
int available_cores();

/// Starts the jobs in order, on at most `threads` threads. Once one has thrown no more are started,
/// and the exception is that of the first job to have one.
void run_jobs(std::size_t count, int threads, const std::function<void(std::size_t)>& job);

}  // namespace tilework
