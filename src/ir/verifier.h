// Checks that a module is well formed, and uses only what every back end implements.
#pragma once

#include "ir/module.h"

namespace tilework::ir {

/// Throws Error at the first fault.
void verify(const Module& module);

}  // namespace tilework::ir
