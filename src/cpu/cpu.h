// The JIT as a device for Programs.
#pragma once

#include <memory>

#include "cpu/launcher.h"

namespace tilework::cpu {

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, const Target& target);

}  // namespace tilework::cpu
