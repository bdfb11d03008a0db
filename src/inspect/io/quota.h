// The limits on reading one file, and what becomes of reading that fails.
#pragma once

#include <utility>

#include "support/bytes.h"
#include "support/interrupt.h"
#include "tilework/inspect.h"

namespace tilework::inspect {

class LimitReached : public Error {
 public:
  using Error::Error;
};

/// Why something could not be read: Malformed, Capacity, or Partial after an interrupt.
struct Fault {
  Inspection status = Inspection::Malformed;
  std::string message;
  Count offset;
};

Fault fault_from(const Error& error);
Fault out_of_memory();

/// Runs `action`, so that its failure costs only what it was reading.
template <typename Action>
std::optional<Fault> attempt(Action&& action) {
  try {
    std::forward<Action>(action)();
    return std::nullopt;
  } catch (const Error& error) {
    return fault_from(error);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

/// As `attempt`, but only damage is caught.
template <typename Action>
std::optional<Fault> damage_in(Action&& action) {
  try {
    std::forward<Action>(action)();
    return std::nullopt;
  } catch (const LimitReached&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
    return fault_from(error);
  }
}

/// What one thread may still do. Work is counted in bytes, parsed or added to the report, so
/// structures that share their bytes cannot make it quadratic. Passing a limit throws LimitReached.
class Quota {
 public:
  Quota(const Options& options, std::uint64_t file_size);

  /// A quota for one payload or one decoder, to `absorb` afterwards.
  Quota portion() const;
  void absorb(const Quota& portion);

  void spend(std::uint64_t work) {
    if (work > work_limit_ - work_) exceed_work();
    work_ += work;
  }
  void count_read(std::uint64_t bytes) { bytes_read_ += bytes; }
  void count_decoded(std::uint64_t bytes);
  void count_object();
  void check_in_memory(std::uint64_t bytes, std::string_view what) const;
  void check_depth(int depth) const;
  /// Throws Error if the caller has asked for the work to stop.
  void check_interrupt() const;

  bool interrupted() const { return is_interrupted(interrupt_); }
  std::uint64_t object_count() const { return objects_; }
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  [[noreturn]] void exceed_work();

  Limits limits_;
  const std::atomic<bool>* interrupt_;
  std::uint64_t work_limit_;
  std::uint64_t work_ = 0;
  std::uint64_t decoded_ = 0;
  std::uint64_t objects_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace tilework::inspect
