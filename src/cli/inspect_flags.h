// The flags of the commands that read binaries.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace tilework::cli {

void add_inspect(CLI::App& app, InspectArguments& arguments);
void add_extract(CLI::App& app, InspectArguments& arguments);

}  // namespace tilework::cli
