#include "checker/checker.h"

#include "checker/block.h"

namespace tilework::checker {
namespace {

constexpr std::size_t ops_between_polls = 64;

class Interpreter : public ir::Device {
 public:
  Interpreter(const ir::Program& program, const ir::Bindings& bindings)
      : program_(program), bindings_(bindings) {
    for (const Array& buffer : bindings.buffers) memory_.add(buffer);
    for (const ir::Global& global : program.module.globals) {
      global_addresses_.push_back(memory_.add(global.to_array()));
    }
  }

  std::string description() const override { return "the checker"; }

  void run(const ir::RunControl& control) override {
    for (std::size_t i = 0; i < program_.launches.size(); ++i) {
      const ir::Launch& launch = program_.launches[i];
      const LaunchState state{program_.module,    program_.module.kernels[launch.kernel],
                              bindings_.grids[i], ir::host_arguments(launch, bindings_),
                              global_addresses_,  memory_,
                              control.print};
      for (std::int64_t index = 0; index < ir::block_count(state.grid); ++index) {
        Block block(state, index);
        do {
          if (control.interrupted()) ir::throw_interrupted();
        } while (!block.resume(ops_between_polls));
      }
    }
  }

 private:
  const ir::Program& program_;
  const ir::Bindings& bindings_;
  Memory memory_;
  std::vector<ir::Bits> global_addresses_;
};

}  // namespace

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings) {
  return std::make_unique<Interpreter>(program, bindings);
}

}  // namespace tilework::checker
