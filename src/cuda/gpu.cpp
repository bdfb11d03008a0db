#include "cuda/gpu.h"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "cuda/driver.h"
#include "cuda/kernels.h"
#include "ir/passes.h"
#include "support/error.h"

namespace tilework::cuda {
namespace {

using Handle = Driver::Handle;
using Address = Driver::Address;

constexpr ir::Grid max_grid = {INT32_MAX, 65535, 65535};

/// Undoes driver calls in reverse order. A failure there has no one left to be reported to.
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() {
    for (auto action = actions_.rbegin(); action != actions_.rend(); ++action) (*action)();
  }

  template <typename Argument>
  void add(const Driver& driver, const char* function, Argument argument) {
    actions_.emplace_back([&driver, function, argument] { driver.try_call(function, argument); });
  }

 private:
  std::vector<std::function<void()>> actions_;
};

/// Whether a run may see what the host's copy of the buffer starts with.
bool starts_on_host(const ir::Buffer& buffer) {
  if (buffer.kind != ir::Buffer::Kind::Bound) return buffer.kind != ir::Buffer::Kind::Scratch;
  return buffer.is_input || !buffer.shape;
}

class Gpu final : public ir::Device {
 public:
  Gpu(const ir::Program& program, const ir::Bindings& bindings, bool will_mute,
      const std::atomic<bool>* interrupt)
      : Device(program, bindings), functions_(program.module.kernels.size()) {
    if (!first_version(driver_.architecture())) {
      throw Error(text("{} is not an architecture that Tile IR supports", driver_.description()),
                  ErrorKind::Unavailable);
    }
    driver_.call("cuDevicePrimaryCtxRetain", &context_, driver_.device());
    cleanup_.add(driver_, "cuDevicePrimaryCtxRelease_v2", driver_.device());
    driver_.call("cuCtxSetCurrent", context_);

    for (const ir::Grid& grid : bindings.grids) {
      if (std::ranges::equal(grid, max_grid, std::less_equal())) continue;
      fail("the grid is {}, but a GPU's is at most {}", tuple_text(grid), tuple_text(max_grid));
    }
    load_kernels(will_mute, interrupt);
    for (std::size_t i = 0; i < bindings.buffers.size(); ++i) {
      Address& address = addresses_.emplace_back();
      driver_.call("cuMemAlloc_v2", &address,
                   std::max<std::size_t>(bindings.buffers[i].bytes().size(), 1));
      cleanup_.add(driver_, "cuMemFree_v2", address);
      if (starts_on_host(program.buffers[i])) upload(i);
    }
  }

  ~Gpu() override {
    if (std::this_thread::get_id() != thread_) driver_.try_call("cuCtxSetCurrent", context_);
  }

  std::string description() const override { return driver_.description(); }

  void resume() override {
    driver_.call("cuCtxSetCurrent", context_);
    thread_ = std::this_thread::get_id();
  }

  void upload(std::size_t buffer) override {
    const std::span<std::byte> bytes = bindings().buffers[buffer].bytes();
    if (!bytes.empty())
      driver_.call("cuMemcpyHtoD_v2", addresses_[buffer], bytes.data(), bytes.size());
  }

  void download(std::size_t buffer) override {
    const std::span<std::byte> bytes = bindings().buffers[buffer].bytes();
    if (!bytes.empty())
      driver_.call("cuMemcpyDtoH_v2", bytes.data(), addresses_[buffer], bytes.size());
  }

 private:
  struct Functions {
    Handle printing = nullptr;
    Handle muted = nullptr;  ///< Null if it is not needed.
  };

  void load_kernels(bool will_mute, const std::atomic<bool>* interrupt) {
    std::vector<ir::Module> modules;
    std::vector<Handle*> functions;
    for (const std::size_t kernel : ir::launched_kernels(program())) {
      modules.push_back(kernel_module(program(), kernel, bindings().scalars));
      functions.push_back(&functions_[kernel].printing);
      if (!will_mute || !ir::contains(modules.back().kernels.front(), ir::Opcode::Print)) continue;
      modules.push_back(modules.back());
      ir::remove_prints(modules.back().kernels.front());
      functions.push_back(&functions_[kernel].muted);
    }
    const std::vector<std::string> cubins =
        compile_cubins(modules, {.architecture = driver_.architecture()}, interrupt);
    for (std::size_t i = 0; i < modules.size(); ++i) {
      Handle loaded = nullptr;
      driver_.call("cuModuleLoadData", &loaded, cubins[i].data());
      cleanup_.add(driver_, "cuModuleUnload", loaded);
      driver_.call("cuModuleGetFunction", functions[i], loaded,
                   modules[i].kernels.front().name.c_str());
    }
  }

  void launch(std::size_t index, const ir::RunControl& control) override {
    const ir::Launch& launch = program().launches[index];
    ir::host_arguments(launch, bindings(), values_);
    // The driver reads each parameter's own size, which on a little-endian host is the low bytes.
    parameters_.clear();
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const auto [kind, source] = launch.arguments[i];
      if (kind == ir::Argument::Kind::Buffer) values_[i] = addresses_[source];
      parameters_.push_back(&values_[i]);
    }
    const auto blocks = [&](std::size_t axis) {
      return static_cast<unsigned>(bindings().grids[index][axis]);
    };
    const auto [printing, muted] = functions_[launch.kernel];
    // A tile kernel's thread count is in its cubin, so the block is given as (1, 1, 1).
    driver_.call("cuLaunchKernel", control.print || muted == nullptr ? printing : muted, blocks(0),
                 blocks(1), blocks(2), 1U, 1U, 1U, 0U, Handle{}, parameters_.data(),
                 static_cast<void**>(nullptr));
  }

  void copy(const ir::Step& step) override {
    driver_.call("cuMemcpyDtoD_v2", addresses_[step.destination], addresses_[step.index],
                 step.bytes);
  }

  /// The copy waits for the launches before it, since all are on the default stream.
  bool is_true(std::size_t buffer) override {
    std::uint8_t value = 0;
    driver_.call("cuMemcpyDtoH_v2", &value, addresses_[buffer], sizeof value);
    return value != 0;
  }

  void wait() override {
    // The driver writes what the kernels printed to the process's standard output during this call.
    const int status = driver_.try_call("cuCtxSynchronize");
    std::fflush(stdout);
    driver_.check("cuCtxSynchronize", status);
  }

  Driver driver_;
  Cleanup cleanup_;
  Handle context_ = nullptr;
  std::thread::id thread_ = std::this_thread::get_id();  // The last to make the context current.
  std::vector<Functions> functions_;                     // By kernel.
  std::vector<Address> addresses_;
  std::vector<ir::Bits> values_;
  std::vector<void*> parameters_;
};

}  // namespace

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 bool will_mute, const std::atomic<bool>* interrupt) {
  return std::make_unique<Gpu>(program, bindings, will_mute, interrupt);
}

std::string detect_architecture() {
  try {
    const Driver driver;
    if (first_version(driver.architecture())) return driver.architecture();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unavailable) throw;
  }
  return std::string(default_architecture);
}

}  // namespace tilework::cuda
