// What one trip of a waiting loop has read. If the trip changed nothing, the next will do just the
// same while those values stand, so its block need not run again until one of them changes.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "ir/module.h"

namespace tilework::checker {

class TripReads {
 public:
  void start(const ir::Op& loop) {
    loop_ = &loop;
    reads_.clear();
  }
  /// For a trip that changes memory, or reads some that may not outlive it.
  void give_up() { loop_ = nullptr; }

  /// For elements of up to 8 bytes.
  void add(const std::byte* first, std::size_t count, std::size_t stride, std::size_t size) {
    if (reads_.size() + count > max_reads) give_up();
    for (std::size_t i = 0; loop_ != nullptr && i < count; ++i) {
      Read& read = reads_.emplace_back(Read{first + i * stride, size});
      std::memcpy(&read.value, read.at, size);
    }
  }

  bool is_whole_trip_of(const ir::Op& loop) const { return loop_ == &loop; }
  bool still_stand() const {
    return std::ranges::all_of(
        reads_, [](const Read& read) { return std::memcmp(&read.value, read.at, read.size) == 0; });
  }

 private:
  static constexpr std::size_t max_reads = 256;

  struct Read {
    const std::byte* at;
    std::size_t size;
    std::uint64_t value = 0;
  };

  const ir::Op* loop_ = nullptr;
  std::vector<Read> reads_;
};

}  // namespace tilework::checker
