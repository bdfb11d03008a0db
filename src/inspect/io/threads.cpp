#include "inspect/io/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <vector>

// Null unless the program runs under ThreadSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tilework::inspect {
namespace {

/// An ordering that oneTBB guarantees. ThreadSanitizer cannot see into that library, so this file
/// is not instrumented either, and states each ordering instead.
struct Edge {
  void leave() {
    if (__tsan_release != nullptr) __tsan_release(this);
  }
  void enter() {
    if (__tsan_acquire != nullptr) __tsan_acquire(this);
  }
};

/// Follows all that has left by one edge, and precedes all that later enters by the other.
class Between {
 public:
  Between(Edge& from, Edge& to) : to_(to) { from.enter(); }
  Between(const Between&) = delete;
  Between& operator=(const Between&) = delete;
  ~Between() { to_.leave(); }

 private:
  Edge& to_;
};

/// Its tasks follow its making, and precede its end.
class Fork {
 public:
  Fork() { forked_.leave(); }
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork() { joined_.enter(); }

  Between task() { return {forked_, joined_}; }

 private:
  Edge forked_, joined_;
};

}  // namespace

void with_threads(int threads, const std::function<void()>& action) {
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism,
                                      std::max(threads, tbb::this_task_arena::max_concurrency()));
  tbb::task_arena(threads).execute(action);
}

void for_each_index(std::size_t count, const IndexedStep& step) {
  if (count == 1) return step(0);
  Fork fork;
  tbb::parallel_for(std::size_t{0}, count, [&](std::size_t index) {
    const Between task = fork.task();
    step(index);
  });
}

void run_pipeline(std::size_t count, std::size_t in_flight_per_thread, const Stages& stages) {
  if (count == 0) return;
  if (count == 1) {
    for (const IndexedStep* step : {&stages.start, &stages.work, &stages.finish}) (*step)(0);
    return;
  }
  Fork fork;
  Edge starts, finishes;
  std::vector<Edge> items(count);
  const auto run = [&](const IndexedStep& step, std::size_t index, Edge& order) {
    const Between task = fork.task();
    const Between in_item(items[index], items[index]);
    const Between in_stage(order, order);
    step(index);
    return index;
  };
  std::size_t next = 0;
  const auto start = [&](tbb::flow_control& flow) {
    if (next < count) return run(stages.start, next++, starts);
    flow.stop();
    return count;
  };
  const auto work = [&](std::size_t index) { return run(stages.work, index, items[index]); };
  const auto finish = [&](std::size_t index) { run(stages.finish, index, finishes); };
  using Mode = tbb::filter_mode;
  tbb::parallel_pipeline(in_flight_per_thread * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, std::size_t>(Mode::serial_in_order, start) &
                             tbb::make_filter<std::size_t, std::size_t>(Mode::parallel, work) &
                             tbb::make_filter<std::size_t, void>(Mode::serial_in_order, finish));
}

}  // namespace tilework::inspect
