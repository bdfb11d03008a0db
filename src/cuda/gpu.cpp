#include "cuda/gpu.h"

#include <cstdio>

#include "cuda/driver.h"
#include "cuda/tileiras.h"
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

class Gpu final : public ir::Device {
 public:
  Gpu(const ir::Program& program, const ir::Bindings& bindings, bool will_mute)
      : program_(program), bindings_(bindings) {
    if (!first_version(driver_.architecture())) {
      throw Error(text("{} is not an architecture that Tile IR supports", driver_.description()),
                  ErrorKind::Unavailable);
    }
    Handle context = nullptr;
    driver_.call("cuDevicePrimaryCtxRetain", &context, driver_.device());
    cleanup_.add(driver_, "cuDevicePrimaryCtxRelease_v2", driver_.device());
    driver_.call("cuCtxSetCurrent", context);

    for (std::size_t i = 0; i < program.launches.size(); ++i) prepare(i, will_mute);
    for (const Array& buffer : bindings.buffers) {
      Address& address = addresses_.emplace_back();
      driver_.call("cuMemAlloc_v2", &address, std::max<std::size_t>(buffer.bytes().size(), 1));
      cleanup_.add(driver_, "cuMemFree_v2", address);
      upload(addresses_.size() - 1);
    }
  }

  std::string description() const override { return driver_.description(); }

  void run(const ir::RunControl& control) override {
    for (std::size_t i = 0; i < program_.launches.size(); ++i) {
      if (control.interrupted()) ir::throw_interrupted();
      if (ir::block_count(bindings_.grids[i]) > 0) {
        launch(i, control.print ? functions_[i].printing : functions_[i].muted);
      }
    }
    // The driver writes what the kernels printed to the process's standard output during this call.
    const int status = driver_.try_call("cuCtxSynchronize");
    std::fflush(stdout);
    driver_.check("cuCtxSynchronize", status);
  }

  void upload(std::size_t buffer) override {
    const std::span<std::byte> bytes = bindings_.buffers[buffer].bytes();
    if (!bytes.empty())
      driver_.call("cuMemcpyHtoD_v2", addresses_[buffer], bytes.data(), bytes.size());
  }

  void download(std::size_t buffer) override {
    const std::span<std::byte> bytes = bindings_.buffers[buffer].bytes();
    if (!bytes.empty())
      driver_.call("cuMemcpyDtoH_v2", bytes.data(), addresses_[buffer], bytes.size());
  }

 private:
  struct Functions {
    Handle printing;
    Handle muted;
  };

  /// The driver aligns every allocation, and the sizes of this run are known.
  std::vector<std::size_t> aligned_arguments(const ir::Launch& launch) const {
    std::vector<std::size_t> aligned;
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const auto [kind, index] = launch.arguments[i];
      if (kind == ir::Argument::Kind::Buffer ||
          (program_.scalars[index].sets_size && !ir::is_float(program_.scalars[index].type) &&
           bindings_.scalars[index] % ir::assumed_alignment == 0)) {
        aligned.push_back(i);
      }
    }
    return aligned;
  }

  void prepare(std::size_t index, bool will_mute) {
    const ir::Launch& launch = program_.launches[index];
    const ir::Grid& grid = bindings_.grids[index];
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      if (grid[axis] <= max_grid[axis]) continue;
      fail("the grid is {}, but a GPU's is at most {}", tuple_text(grid), tuple_text(max_grid));
    }
    ir::Module module = program_.module;
    module.kernels = {program_.module.kernels[launch.kernel]};
    ir::Kernel& kernel = module.kernels.front();
    ir::assume_aligned(kernel, aligned_arguments(launch));
    Handle function = load(module);
    functions_.push_back({function, function});
    if (will_mute && ir::contains(kernel, ir::Opcode::Print)) {
      ir::remove_prints(kernel);
      functions_.back().muted = load(module);
    }
  }

  Handle load(const ir::Module& module) {
    const std::string cubin = compile_cubin(module, {.architecture = driver_.architecture()});
    Handle loaded = nullptr;
    driver_.call("cuModuleLoadData", &loaded, cubin.data());
    cleanup_.add(driver_, "cuModuleUnload", loaded);
    Handle function = nullptr;
    driver_.call("cuModuleGetFunction", &function, loaded, module.kernels.front().name.c_str());
    return function;
  }

  void launch(std::size_t index, Handle function) {
    std::vector<ir::Bits> values;
    for (const auto [kind, source] : program_.launches[index].arguments) {
      values.push_back(kind == ir::Argument::Kind::Scalar ? bindings_.scalars[source]
                                                          : addresses_[source]);
    }
    // The driver reads each parameter's own size, which on a little-endian host is the low bytes.
    std::vector<void*> parameters;
    parameters.reserve(values.size());
    for (ir::Bits& value : values) parameters.push_back(&value);
    const auto blocks = [&](std::size_t axis) {
      return static_cast<unsigned>(bindings_.grids[index][axis]);
    };
    // A tile kernel's thread count is in its cubin, so the block is given as (1, 1, 1).
    driver_.call("cuLaunchKernel", function, blocks(0), blocks(1), blocks(2), 1U, 1U, 1U, 0U,
                 Handle{}, parameters.data(), static_cast<void**>(nullptr));
  }

  const ir::Program& program_;
  const ir::Bindings& bindings_;
  Driver driver_;
  Cleanup cleanup_;
  std::vector<Functions> functions_;
  std::vector<Address> addresses_;
};

}  // namespace

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 bool will_mute) {
  return std::make_unique<Gpu>(program, bindings, will_mute);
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
