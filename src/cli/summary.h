// What `run` says of a finished run, on standard error.
#pragma once

#include "tilework/program.h"

namespace tilework::cli {

void summarise(const RunResult& result);

}  // namespace tilework::cli
