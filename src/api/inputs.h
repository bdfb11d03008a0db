// Matches what a caller supplies to a Program's inputs by name.
#pragma once

#include "ir/program.h"
#include "tilework/program.h"

namespace tilework::api {

/// See Program::read_inputs.
Arrays read_inputs(const ir::Program& program, std::span<const std::string> arguments,
                   const WarningHandler& warn);

/// The same arrays under the program's own names. Throws Error at a name that is no input.
Arrays with_exact_names(const ir::Program& program, Arrays inputs);

}  // namespace tilework::api
