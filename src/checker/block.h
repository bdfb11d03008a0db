// One tile block of a launch, which can be suspended between any two ops.
#pragma once

#include "checker/memory.h"
#include "ir/device.h"

namespace tilework::checker {

/// What the blocks of a launch share.
struct LaunchState {
  const ir::Module& module;
  const ir::Kernel& kernel;
  ir::Grid grid;
  std::vector<ir::Bits> arguments;
  std::vector<ir::Bits> global_addresses;
  Memory& memory;
  std::function<void(std::string_view)> print;
};

class Block {
 public:
  Block(const LaunchState& launch, std::int64_t index);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Runs up to `budget` more ops, and returns whether the block has finished.
  /// Throws Error at a fault.
  bool resume(std::size_t budget);

 private:
  /// The place reached in one region. The frames are the block's whole control state.
  struct Frame {
    const ir::Op* owner;
    const ir::Region* region;
    std::size_t next = 0;
  };

  void execute(const ir::Op& op);
  Tile compute(const Operands& in);
  Tile reduce(const Operands& in);
  void check(const Operands& in) const;
  void start_loop(const ir::Op& loop);
  void continue_loop(const ir::Op& terminator);
  void leave(const ir::Op& terminator);
  bool has_trip_left(const ir::Op& loop, ir::Bits counter) const;
  void pass(const ir::Values& from, std::span<const ir::Value> to);
  Tile& value(ir::Value which) { return values_[which.id]; }

  const LaunchState& launch_;
  std::int64_t index_;
  std::vector<Tile> values_;
  std::vector<Frame> frames_;
  std::map<const ir::Op*, ir::Bits> allocations_;
};

}  // namespace tilework::checker
