#include "inspect/formats/streams.h"

#include "inspect/formats/hosts/hosts.h"
#include "inspect/formats/images.h"
#include "inspect/formats/nvidia/embedded_ptx.h"
#include "inspect/formats/search.h"
#include "inspect/io/codecs.h"

namespace tilework::inspect {
namespace {

/// Enough for a library's own header, or for a licence before PTX's first directive.
constexpr std::uint64_t probe_bytes = 16384;
constexpr std::uint64_t smallest_code = 32;
constexpr std::uint64_t longest_ptx = std::uint64_t{256} << 20;

Compression codec_of(const Region& region) {
  return compression_named_by(region.peek(0, head_bytes)).value_or(Compression::Zlib);
}

}  // namespace

bool stream_holds_code(const Region& region) {
  std::string head;
  const auto decoded = [&](std::uint64_t count) {
    head = decoded_head(codec_of(region), region, count, Decoder::Reach::FirstStream);
    return Region(std::make_shared<Storage>(head), {.size = head.size()}, region.quota());
  };
  const Region start = decoded(probe_bytes);
  if (start.size() < smallest_code) return false;
  if (!may_hold_code(start)) return shows_binary_code(Bytes(head));
  return payload_kind(start) != Kind::Ptx || is_embedded_ptx(decoded(longest_ptx));
}

Taken list_stream(Part& self, const Region& region) {
  const Compression compression = codec_of(region);
  const Milestone sizes = measure_stream(compression, region);
  self.object.compression = compression;
  self.object.location.size = sizes.stored;
  self.object.decoded_size = sizes.decoded;
  self.contents = Part::Contents::File;
  return {sizes.stored};
}

}  // namespace tilework::inspect
