// A measure of the one thing known to make tileiras run without end.
#pragma once

#include "ir/module.h"

namespace tilework::ir {

/// The base-2 logarithm of the number of chains of operands that lead to one value within a loop.
/// tileiras 13.2 to 13.5 follow each such chain separately, so two dozen IFs in one loop that all
/// test and change one variable take them longer than anyone will wait.
double entanglement(const Kernel& kernel);

}  // namespace tilework::ir
