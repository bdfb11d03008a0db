// The interpreter as a device. It checks every access against the arrays of the run.
#pragma once

#include <memory>

#include "ir/device.h"

namespace tilework::checker {

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings);

}  // namespace tilework::checker
