// Runs a Program on the device that the options name.
#pragma once

#include "ir/program.h"
#include "tilework/program.h"

namespace tilework::api {

RunResult run(const ir::Program& program, Arrays inputs, const RunOptions& options);

}  // namespace tilework::api
