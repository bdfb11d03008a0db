// The JIT as a device: kernels compiled for this processor, with their blocks spread over threads.
#pragma once

#include <memory>

#include "cpu/target.h"
#include "ir/device.h"

namespace tilework::cpu {

/// The cores that this process may use.
int default_threads();

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, const Target& target);

}  // namespace tilework::cpu
