// Decompression. A stream that is invalid, or is not of the stated size, throws a located Error.
#pragma once

#include "inspect/region.h"

namespace tilework::inspect {

/// Decodes a whole zstd frame or LZ4 block into `scratch`.
std::string_view decode_block(Compression compression, const Bytes& stored, std::uint64_t size,
                              Scratch& scratch);

/// Decodes the stream at the start of `stored`, and passes it to `take` in pieces. Returns the
/// number of stored bytes that it took up.
std::uint64_t decode_stream(Compression compression, const Region& stored, std::uint64_t size,
                            const std::function<void(std::string_view)>& take);

}  // namespace tilework::inspect
