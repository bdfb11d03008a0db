#include "cpu/outcome.h"

#include <chrono>

namespace tilework::cpu {
namespace {

constexpr std::size_t max_held_bytes = std::size_t{32} << 20;
constexpr std::size_t max_held_blocks = std::size_t{1} << 16;
// An interrupt comes from a signal handler, which cannot notify.
constexpr std::chrono::milliseconds poll_interval{20};

}  // namespace

void Outcome::wait_for_room(std::unique_lock<std::mutex>& lock, std::int64_t block) {
  while (block != head_ && wants(block) &&
         (held_bytes_ > max_held_bytes || held_.size() > max_held_blocks)) {
    advanced_.wait_for(lock, poll_interval);
  }
}

void Outcome::print(std::int64_t block, std::string_view text) {
  std::unique_lock lock(mutex_);
  wait_for_room(lock, block);
  if (!wants(block)) return;
  if (block == head_) {
    control_.print(text);
    return;
  }
  held_[block].text += text;
  held_bytes_ += text.size();
}

void Outcome::finish(std::int64_t block) {
  std::unique_lock lock(mutex_);
  wait_for_room(lock, block);
  if (block != head_) {
    held_[block].finished = true;
    return;
  }
  while (wants(++head_)) {
    const auto next = held_.extract(head_);
    if (!next) break;
    held_bytes_ -= next.mapped().text.size();
    if (!next.mapped().text.empty()) control_.print(next.mapped().text);
    if (!next.mapped().finished) break;
  }
  advanced_.notify_all();
}

void Outcome::fail(std::int64_t block, std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (block >= last_wanted_) return;
  last_wanted_ = block;
  failure_ = std::move(error);
}

void Outcome::rethrow() const {
  if (control_.interrupted()) ir::throw_interrupted();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tilework::cpu
