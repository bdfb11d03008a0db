// The peer for vector_add.bas: a plain loop, split over threads that are already running.
// Usage: vector_add_peer ELEMENTS THREADS REPEATS. Prints each repeat's seconds.
#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "tilework/array.h"

namespace {

void add(const float* __restrict a, const float* __restrict b, float* __restrict c, long count) {
  for (long i = 0; i < count; ++i) c[i] = a[i] + b[i];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const long count = std::atol(argv[1]);
  const long threads = std::atol(argv[2]);
  const long repeats = std::atol(argv[3]);
  // Tilework's own arrays, so that both sides get the same huge pages.
  const auto filled = [&](float value) {
    tilework::Array array(tilework::DType::F32, {count});
    std::ranges::fill(array.elements<float>(), value);
    return array;
  };
  const tilework::Array a = filled(1);
  const tilework::Array b = filled(2);
  const tilework::Array c = filled(0);

  std::barrier together(threads);
  const auto work = [&](long thread) {
    const long first = count * thread / threads;
    for (long repeat = 0; repeat < repeats; ++repeat) {
      together.arrive_and_wait();
      const auto start = std::chrono::steady_clock::now();
      add(&a.elements<float>()[first], &b.elements<float>()[first], &c.elements<float>()[first],
          count * (thread + 1) / threads - first);
      together.arrive_and_wait();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      if (thread == 0) std::printf("%.9f\n", taken.count());
    }
  };
  std::vector<std::jthread> others;
  for (long thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
  return std::ranges::all_of(c.elements<float>(), [](float sum) { return sum == 3; }) ? 0 : 1;
}
