// One tile block of a launch, which is suspended while it waits for another.
#pragma once

#include "backends/checker/access.h"
#include "backends/checker/dependence.h"

namespace tilework::checker {

class Block {
 public:
  Block(LaunchState& state, std::int64_t index);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  enum class Stop : std::uint8_t {
    Finished,  ///< Or abandoned.
    Paused,    ///< It seems to wait, or its turn is over.
    Failed,    ///< A fault has ended the launch.
  };

  Stop resume();
  /// Whether resuming would be of no use, until another block changes memory.
  bool is_stuck() const {
    return stuck_at_ == state_.memory.changes || (awaited_ && awaited_->still_stand());
  }
  /// Reports a fault in the loop where the block waits, which ends the launch.
  void report_wait(const std::string& message) const;

 private:
  /// The place reached in one region. The frames are the block's whole control state.
  struct Frame {
    const ir::Op* owner;
    const ir::Region* region;
    std::size_t next = 0;
    std::uint64_t changes = 0;  ///< Of memory, when this trip of a loop began.
    std::uint64_t trips = 0;
  };

  bool is_needless(const ir::Op& op) const;
  void step(const ir::Op& op);
  void execute(const ir::Op& op);
  Tile map(const Operands& in);
  Tile allocate(const Operands& in);
  void print(const Operands& in) const;
  void check(const Operands& in) const;
  void start_loop(const Operands& in);
  void continue_loop(const ir::Op& terminator);
  void notice_waiting(const ir::Op& terminator);
  void leave(const ir::Op& terminator);
  bool is_less(const ir::Op& loop, ir::Bits first, ir::Bits second) const;
  void pass(const ir::Values& from, std::span<const ir::Value> to);
  Tile& value(ir::Value which) { return values_[which.id]; }

  LaunchState& state_;
  const Analysis& analysis_;
  const ir::Kernel& kernel_;
  BlockState own_;
  std::vector<Tile> values_;
  std::vector<Tile> operands_;
  std::vector<Frame> frames_;
  std::map<const ir::Op*, Array> allocations_;
  Dependence dependence_;
  std::int64_t steps_ = 0;
  bool waits_ = false;
  std::optional<std::uint64_t> stuck_at_;  // The count of changes, after a trip that saw none.
  std::optional<TripReads> awaited_;       // Those of a trip that itself made none.
};

}  // namespace tilework::checker
