// The kernels in Tile IR bytecode.
#pragma once

#include "inspect/findings.h"

namespace tilework::inspect {

void read_tile_ir(Findings& findings);

}  // namespace tilework::inspect
