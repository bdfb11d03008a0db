#include "inspect/formats/amd/kpack.h"

#include <algorithm>

#include "inspect/formats/amd/metadata.h"
#include "inspect/formats/images.h"
#include "inspect/io/codecs.h"
#include "support/unicode.h"
#include "targets/names.h"

namespace tilework::inspect {
namespace {

/// The magic number, a version, and the offset of the table of contents.
constexpr std::uint64_t header_size = 16;

MetadataValue required(const MetadataValue& map, std::string_view key) {
  const std::optional<MetadataValue> value = map.find(key);
  if (!value) fail_at(map.bytes().origin(), "the table of contents has no '{}'", key);
  return *value;
}

Region range_in(const Region& region, const MetadataValue& map, std::string_view prefix) {
  return region.part(required(map, text("{}offset", prefix)).number(),
                     required(map, text("{}size", prefix)).number(), "the stored code");
}

/// A count, and then each frame after its size.
std::vector<Region> frames_in(const Region& blob) {
  std::vector<Region> frames;
  std::uint64_t next = 4;
  for (std::uint32_t left = blob.read(0, 4, "the count of frames").u32(0); left > 0; --left) {
    blob.quota().spend(sizeof(Part));
    frames.push_back(blob.part(next + 4, blob.read(next, 4, "a frame's size").u32(0), "a frame"));
    next += 4 + frames.back().size();
  }
  return frames;
}

void add_frame(Part& self, const Region& frame, const MetadataValue& entry, const Text& target) {
  const std::string head =
      decoded_head(Compression::Zstd, frame, head_bytes, Decoder::Reach::FirstStream);
  const Region start(std::make_shared<Storage>(head), {.size = head.size()}, frame.quota());
  const Count stated = entry.find_number("original_size");
  const std::uint64_t size = stated ? *stated : measure_stream(Compression::Zstd, frame).decoded;
  Object& object = self.add(payload_kind(start), frame).object;
  object.compression = Compression::Zstd;
  object.decoded_size = size;
  object.target = target;
}

void list_entries(Part& self, const Region& region, const MetadataValue& root, bool is_zstd) {
  std::vector<Region> stored;
  if (is_zstd) stored = frames_in(range_in(region, root, "zstd_"));
  for (const MetadataValue& blob : root.find_items("blobs"))
    stored.push_back(range_in(region, blob, ""));
  for (const auto& [binary, architectures] : required(root, "toc").entries()) {
    for (const auto& [architecture, entry] : architectures.entries()) {
      const std::uint64_t ordinal = required(entry, "ordinal").number();
      if (ordinal >= stored.size()) {
        fail_at(entry.bytes().origin(), "an entry is number {}, but only {} are stored", ordinal,
                stored.size());
      }
      const Text target = targets::canonical_target(architecture);
      is_zstd ? add_frame(self, stored[ordinal], entry, target)
              : void(add_image(self, stored[ordinal], target));
      region.quota().spend(binary.size());
      self.members.back().object.name = binary;
      self.members.back().object.metadata_location = region.locate(entry.bytes());
    }
  }
}

}  // namespace

void list_kpack(Part& self, const Region& region) {
  const std::optional<Fault> fault = damage_in([&] {
    const Block header = region.read(0, header_size, "the archive's header");
    self.object.metadata_location = region.locate(header);
    self.object.version = std::to_string(header.u32(4));
    if (header.u32(4) != 1) {
      return self.limit(Inspection::Unsupported,
                        text("kpack archives of version {} are not known", header.u32(4)));
    }
    const Block table =
        region.read(header.u64(8), region.size() - header.u64(8), "the table of contents");
    const Metadata contents = parse_msgpack(table, region.quota());
    const std::string scheme = contents.root().find_string("compression_scheme").value_or("none");
    if (scheme != "none" && scheme != "zstd-per-kernel") {
      return self.limit(Inspection::Unsupported,
                        text("the compression scheme '{}' is not known", excerpt_of(scheme)));
    }
    list_entries(self, region, contents.root(), scheme != "none");
  });
  if (fault) self.faults.push_back(*fault);
  std::ranges::stable_sort(self.members, {},
                           [](const Part& part) { return part.object.location.offset; });
}

}  // namespace tilework::inspect
