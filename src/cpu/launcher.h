// One kernel compiled for this processor, which spreads the blocks of each launch over threads.
#pragma once

#include "cpu/jit.h"
#include "ir/device.h"

namespace tilework::cpu {

/// The cores that this process may use.
int default_threads();

/// The module must outlive it. Any number of threads may launch at once.
class Launcher {
 public:
  /// With `aliased`, a launch may write through one parameter what it reads through another.
  Launcher(const ir::Module& module, ir::Kernel kernel, const Target& target, bool aliased);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// Without `threads` it uses every core, unless the last launch shows that this one is too short.
  void launch(const ir::HostLaunch& launch, std::optional<int> threads,
              const ir::RunControl& control) const;

 private:
  friend class BlockHost;

  const ir::Module& module_;
  ir::Kernel kernel_;
  CompiledKernel compiled_;
  std::vector<const ir::Op*> sites_;
  bool prints_ = false;
  bool waits_ = false;  // A block may wait for another.
  mutable std::atomic<double> seconds_per_block_ = 1;
};

}  // namespace tilework::cpu
