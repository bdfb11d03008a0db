#include "cpu/cpu.h"

#include <algorithm>
#include <map>

#include "support/text.h"

namespace tilework::cpu {
namespace {

class Cpu : public ir::Device {
 public:
  Cpu(const ir::Program& program, const ir::Bindings& bindings, int threads, const Target& target)
      : program_(program),
        bindings_(bindings),
        cpu_name_(target.cpu),
        globals_(ir::allocate_globals(program.module)) {
    for (std::size_t i = 0; i < program.launches.size(); ++i) {
      const std::size_t kernel = program.launches[i].kernel;
      launchers_.try_emplace(kernel, program.module, program.module.kernels[kernel], target, false);
      threads_ = static_cast<int>(
          std::clamp<std::int64_t>(ir::block_count(bindings.grids[i]), threads_, threads));
    }
  }

  std::string description() const override {
    return text("{} of {}", count_of(threads_, "thread"), cpu_name_);
  }

  void run(const ir::RunControl& control) override {
    for (std::size_t i = 0; i < program_.launches.size(); ++i) {
      const ir::Launch& launch = program_.launches[i];
      launchers_.at(launch.kernel)
          .launch({bindings_.grids[i], ir::host_arguments(launch, bindings_), {}, globals_},
                  threads_, control);
    }
  }

 private:
  const ir::Program& program_;
  const ir::Bindings& bindings_;
  std::string cpu_name_;
  std::vector<Array> globals_;
  std::map<std::size_t, Launcher> launchers_;
  int threads_ = 1;
};

}  // namespace

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, const Target& target) {
  return std::make_unique<Cpu>(program, bindings, threads, target);
}

}  // namespace tilework::cpu
