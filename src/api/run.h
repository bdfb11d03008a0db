// Runs a Program on the device that the options name.
#pragma once

#include "api/binding.h"

namespace tilework::api {

/// Throws Error at an option that is out of range, or that the device would ignore.
void check_options(const RunOptions& options);
ir::RunControl control_of(const RunOptions& options);

RunResult execute(const ir::Program& program, const Bound& bound, const RunOptions& options);

}  // namespace tilework::api
