#include "backends/checker/scheduler.h"

#include <numeric>
#include <random>

#include "support/error.h"

namespace tilework::checker {
namespace {

// More than any GPU holds at once.
constexpr std::size_t max_waiting_blocks = 16384;
constexpr std::size_t blocks_taking_turns = 8;
// After so many turns each with none finishing, they may be waiting for a block that has not
// started. To start more at once would let the queue for a lock grow to the whole grid.
constexpr int turns_before_doubling = 32;
// A GPU starts blocks roughly in order, and kernels that look back count on that.
constexpr std::int64_t blocks_shuffled_together = 256;
constexpr std::size_t sampled_blocks = 32;

/// The same on every machine, which std::shuffle is not.
void shuffle(std::vector<std::int64_t>& blocks, std::mt19937_64& random) {
  for (std::size_t count = blocks.size(); count > 1; --count)
    std::swap(blocks[count - 1], blocks[random() % count]);
}

class Scheduler {
 public:
  explicit Scheduler(LaunchState& state)
      : state_(state), total_(ir::block_count(state.launch.grid)) {}

  void in_order() {
    state_.print = [this](std::int64_t block, std::string_view text) {
      if (!state_.control.print) return;
      block == live_.begin()->first ? state_.control.print(text) : void(held_[block] += text);
    };
    for (bool backward = true; goes_on(); backward = !backward) {
      while (can_start() && !has_ended_) {
        live_.try_emplace(started_, state_, started_);
        resume(started_++);
      }
      std::vector<std::int64_t> ready = live_blocks();
      // A chain of blocks that wait for each other ends in one sweep, whichever way it runs.
      if (backward) std::ranges::reverse(ready);
      if (!sweep(ready)) report_deadlock();
    }
  }

  void interleaved(int seed) {
    std::mt19937_64 random(seed);
    std::vector<std::int64_t> unstarted;
    for (int idle_turns = 0; goes_on();) {
      const bool doubles = idle_turns >= turns_before_doubling;
      if (doubles) idle_turns = 0;
      const std::size_t wanted = doubles ? 2 * live_.size() : blocks_taking_turns;
      for (; live_.size() < wanted && can_start(); ++started_) {
        if (unstarted.empty()) {
          unstarted.resize(std::min(blocks_shuffled_together, total_ - started_));
          std::iota(unstarted.begin(), unstarted.end(), started_);
          shuffle(unstarted, random);
        }
        live_.try_emplace(unstarted.back(), state_, unstarted.back());
        unstarted.pop_back();
      }
      std::vector<std::int64_t> ready = live_blocks();
      shuffle(ready, random);
      const std::int64_t before = finished_;
      if (sweep(ready)) {
        idle_turns = finished_ != before ? 0 : idle_turns + 1;
      } else if (can_start()) {
        idle_turns = turns_before_doubling;
      } else {
        return started_ == total_ ? report_deadlock() : void();
      }
    }
  }

 private:
  bool can_start() const { return started_ < total_ && live_.size() < max_waiting_blocks; }
  bool goes_on() const { return !has_ended_ && (started_ < total_ || !live_.empty()); }

  std::vector<std::int64_t> live_blocks() const {
    std::vector<std::int64_t> all;
    all.reserve(live_.size());
    for (const auto& [index, block] : live_) all.push_back(index);
    return all;
  }

  /// False if there are blocks, and all are stuck.
  bool sweep(const std::vector<std::int64_t>& blocks) {
    bool resumed = blocks.empty() || has_ended_;
    for (const std::int64_t index : blocks) {
      if (has_ended_ || live_.at(index).is_stuck()) continue;
      resume(index);
      resumed = true;
    }
    return resumed;
  }

  void resume(std::int64_t index) {
    const Block::Stop stop = live_.at(index).resume();
    has_ended_ = stop == Block::Stop::Failed;
    if (has_ended_) return release_text(index);
    if (stop != Block::Stop::Finished) return;
    ++finished_;
    live_.erase(index);
    release_text(live_.empty() ? total_ : live_.begin()->first);
  }

  void release_text(std::int64_t last) {
    while (!held_.empty() && held_.begin()->first <= last)
      state_.control.print(held_.extract(held_.begin()).mapped());
  }

  void report_deadlock() {
    has_ended_ = true;
    release_text(total_);
    // They may be waiting for a block that an earlier fault stopped.
    if (state_.reports.is_cut_short) return;
    const std::string_view noun = ir::block_noun(state_.analysis.kernel);
    const std::string others =
        started_ < total_
            ? text("no GPU could hold more than the {} {}s that wait", live_.size(), noun)
            : text("{} of {} left, with none able to go on", live_.size(), count_of(total_, noun));
    live_.begin()->second.report_wait(std::string(ir::deadlock_text) + others);
  }

  LaunchState& state_;
  std::int64_t total_;
  std::int64_t started_ = 0;
  std::int64_t finished_ = 0;
  bool has_ended_ = false;
  std::map<std::int64_t, Block> live_;
  std::map<std::int64_t, std::string> held_;
};

}  // namespace

void run_in_order(LaunchState& state) { Scheduler(state).in_order(); }

void run_interleaved(LaunchState& state, int seed) { Scheduler(state).interleaved(seed); }

void run_sample(LaunchState& state) {
  const ir::Grid& grid = state.launch.grid;
  const std::int64_t total = ir::block_count(grid);
  if (total == 0) return;
  std::set<std::int64_t> blocks;
  for (const std::int64_t z : {std::int64_t{0}, grid[2] - 1}) {
    for (const std::int64_t y : {std::int64_t{0}, grid[1] - 1}) {
      const std::int64_t first = (z * grid[1] + y) * grid[0];
      blocks.insert({first, first + grid[0] - 1});
    }
  }
  std::mt19937_64 random(total);
  while (blocks.size() < std::min<std::size_t>(sampled_blocks, total))
    blocks.insert(static_cast<std::int64_t>(random() % total));
  for (const std::int64_t index : blocks) {
    if (Block(state, index).resume() == Block::Stop::Failed) return;
  }
}

}  // namespace tilework::checker
