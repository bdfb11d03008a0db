#include "inspect/io/threads.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "support/interrupt.h"
#include "support/parallel.h"

namespace tilework::inspect {
namespace {

thread_local int chosen_threads = 0;

int thread_count() {
  static const int cores = available_cores();
  return chosen_threads > 0 ? chosen_threads : cores;
}

/// Each thread finishes the next item if it is ready, and otherwise starts another.
class Pipeline {
 public:
  Pipeline(std::size_t count, std::size_t window, const Stages& stages)
      : stages_(stages), window_(window), is_ready_(count) {}

  void help() {
    std::unique_lock lock(mutex_);
    try {
      while (!failure_ && step(lock)) continue;
    } catch (...) {
      if (!lock) lock.lock();
      if (!failure_) failure_ = std::current_exception();
      advanced_.notify_all();
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// False once other threads have all that is left.
  bool step(std::unique_lock<std::mutex>& lock) {
    const auto unlocked = [&](const auto& action) {
      lock.unlock();
      action();
      lock.lock();
    };
    if (finished_ < started_ && is_ready_[finished_]) {
      is_ready_[finished_] = false;
      unlocked([&, index = finished_] { stages_.finish(index); });
      ++finished_;
      advanced_.notify_all();
    } else if (started_ == is_ready_.size()) {
      return false;
    } else if (started_ < finished_ + window_) {
      const std::size_t index = started_++;
      stages_.start(index);
      unlocked([&] { stages_.work(index); });
      is_ready_[index] = true;
    } else if (advanced_.wait_for(lock, poll_interval) == std::cv_status::timeout) {
      unlocked(InterruptPoller::poll);
    }
    return true;
  }

  const Stages& stages_;
  std::size_t window_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::vector<bool> is_ready_;
  std::size_t started_ = 0, finished_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void with_threads(int threads, const std::function<void()>& action) {
  struct Restorer {
    int before;
    ~Restorer() { chosen_threads = before; }
  } const restorer{std::exchange(chosen_threads, threads)};
  action();
}

void for_each_index(std::size_t count, const IndexedStep& step) {
  run_jobs(count, thread_count(), step);
}

void run_pipeline(std::size_t count, std::size_t in_flight_per_thread, const Stages& stages) {
  const auto threads = std::clamp<std::size_t>(count, 1, thread_count());
  Pipeline pipeline(count, in_flight_per_thread * threads, stages);
  share_work(static_cast<int>(threads), [&](int /*worker*/) { pipeline.help(); });
  pipeline.rethrow();
}

}  // namespace tilework::inspect
