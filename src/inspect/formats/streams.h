// Compressed streams that lie among other data, with no container to name them.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

/// Each takes a region that starts with a codec's magic number, or else with zlib's header.
bool stream_holds_code(const Region& region);
Taken list_stream(Part& self, const Region& region);

}  // namespace tilework::inspect
