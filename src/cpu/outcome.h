// Gathers what the blocks of a launch print, and which of them failed, as if they ran in order.
#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>

#include "ir/device.h"

namespace tilework::cpu {

/// Blocks must be started in order. The lowest unfinished one prints at once; the others' text is
/// held back. Once a block has failed, no later one matters.
class Outcome {
 public:
  explicit Outcome(const ir::RunControl& control) : control_(control) {}

  const std::atomic<std::int64_t>& last_wanted() const { return last_wanted_; }
  bool wants(std::int64_t block) const { return block <= last_wanted_ && !control_.interrupted(); }

  /// Waits for earlier blocks if too much is already held back.
  void print(std::int64_t block, std::string_view text);
  /// In a launch that prints, every block that was started must be finished.
  void finish(std::int64_t block);
  void fail(std::int64_t block, std::exception_ptr error);
  /// Throws the first block's failure, if there was one.
  void rethrow() const;

 private:
  struct Held {
    std::string text;
    bool finished = false;
  };

  void wait_for_room(std::unique_lock<std::mutex>& lock, std::int64_t block);

  const ir::RunControl& control_;
  std::atomic<std::int64_t> last_wanted_ = INT64_MAX;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::int64_t head_ = 0;
  std::map<std::int64_t, Held> held_;
  std::size_t held_bytes_ = 0;
  std::exception_ptr failure_;
};

}  // namespace tilework::cpu
