#include "tilework/report.h"

#include <algorithm>

namespace tilework::inspect {
namespace {

template <typename Enum, typename... Words>
auto pick(Enum value, Words... words) {
  return std::array{words...}.at(static_cast<std::size_t>(value));
}

}  // namespace

const Location* Kernel::source(std::string_view fact) const {
  const auto found = std::ranges::find(sources, fact, &FactSource::fact);
  return found == sources.end() ? nullptr : &found->location;
}

Kind Kernel::kind() const {
  return pick(representation, Kind::Cubin, Kind::CodeObject, Kind::Ptx, Kind::TileIr);
}

std::string_view to_string(Occupancy::Limit limit) {
  return pick(limit, "warps", "blocks", "registers", "sgprs", "shared", "barriers", "bound");
}

std::string_view to_string(Occupancy::Basis basis) {
  return pick(basis, "required", "given", "bound", "best");
}

std::string_view to_string(Kind kind) {
  return pick(kind, "member", "native-section", "cuda-fatbin", "cuda-fatbin-group", "hip-bundle",
              "offload-binary", "rocm-kpack", "compressed-stream", "cubin", "ptx", "lto-ir",
              "tile-ir", "amdgpu", "bitcode", "spir-v", "host", "unknown");
}

std::string_view to_string(Compression compression) {
  return pick(compression, "none", "zstd", "lz4", "zlib", "deflate", "gzip", "xz", "lzma", "bzip2",
              "lz4-frame", "sparse", "unknown");
}

std::string_view to_string(Inspection inspection) {
  return pick(inspection, "inventory", "complete", "partial", "not-selected", "opaque",
              "unsupported", "malformed", "capacity");
}

std::string_view to_string(Coverage coverage) { return pick(coverage, "complete", "partial"); }

std::string_view to_string(Consistency consistency) {
  return pick(consistency, "unexamined", "single-source", "consistent", "base-only", "conflict",
              "unknown");
}

std::string_view to_string(Representation representation) {
  return pick(representation, "cuda-elf-metadata", "amdgpu-metadata", "ptx", "tile-ir");
}

}  // namespace tilework::inspect
