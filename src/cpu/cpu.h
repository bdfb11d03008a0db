// The JIT as a device for Programs.
#pragma once

#include <memory>

#include "cpu/launcher.h"

namespace tilework::cpu {

/// The machine code of each kernel that a Program launches. Any number of devices may share it.
class Code {
 public:
  /// Compiles on up to `threads` threads. The Program must outlive it.
  Code(const ir::Program& program, const Target& target, int threads,
       const std::atomic<bool>* interrupt = nullptr);

  const Launcher& launcher(std::size_t kernel) const { return *launchers_[kernel]; }
  const std::string& cpu_name() const { return cpu_name_; }

 private:
  std::string cpu_name_;
  std::vector<std::optional<Launcher>> launchers_;
};

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, std::shared_ptr<const Code> code);
std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, const Target& target);

}  // namespace tilework::cpu
