// The interface through which every back end runs a Program.
#pragma once

#include <atomic>

#include "ir/program.h"
#include "tilework/kernel.h"

namespace tilework::ir {

/// The values that one run gives to a Program's scalars, buffers and launches, in their order.
/// No two buffers that overlap are written.
struct Bindings {
  std::vector<Bits> scalars;
  std::vector<Array> buffers;
  std::vector<Grid> grids;
};

struct RunControl {
  /// Receives what kernels print, from one thread at a time. Empty: the text is dropped.
  std::function<void(std::string_view)> print;
  /// Once true, the run ends with ErrorKind::Interrupted. May be null.
  const std::atomic<bool>* interrupt = nullptr;
  std::int64_t max_steps = INT64_MAX;  ///< For the checker: the ops that one block may run.

  bool interrupted() const { return interrupt != nullptr && interrupt->load(); }
};

/// A Program made ready on a device. The Program and its Bindings must outlive it.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// For a summary, such as "2 threads of znver3".
  virtual std::string description() const = 0;
  /// Runs every launch, and returns when they have finished.
  virtual void run(const RunControl& control) = 0;

  // A device with memory of its own copies one buffer to it or from it.
  virtual void upload(std::size_t /*buffer*/) {}
  virtual void download(std::size_t /*buffer*/) {}
};

/// One launch on host memory.
struct HostLaunch {
  Grid grid;
  std::span<const Bits> arguments;
  std::span<const MemoryRegion> memory;
  std::span<const Array> globals;
};

/// The bits of each argument of a launch on the host: a scalar's value or a buffer's address.
std::vector<Bits> host_arguments(const Launch& launch, const Bindings& bindings);

/// Zeros. Two 4-bit elements share a byte.
Array allocate_elements(Scalar element, std::int64_t count, std::uint64_t alignment);
/// With their first values.
std::vector<Array> allocate_globals(const Module& module);

[[noreturn]] void throw_interrupted();

}  // namespace tilework::ir
