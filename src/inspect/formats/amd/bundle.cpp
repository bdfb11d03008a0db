#include "inspect/formats/amd/bundle.h"

#include <algorithm>

#include "inspect/formats/images.h"
#include "inspect/io/codecs.h"
#include "targets/names.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t bundle_header_size = bundle_magic.size() + 8;
constexpr std::uint64_t entry_header_size = 24;
constexpr std::uint64_t longest_id = 4096;
constexpr std::uint64_t most_likely_entries = 65536;

/// By version, from 1.
constexpr std::array<std::uint64_t, 3> compressed_header_sizes{20, 24, 32};
constexpr std::uint16_t method_zlib = 0;
constexpr std::uint16_t method_zstd = 1;

struct Entry {
  std::uint64_t offset, size;
  std::string id;
  Location header;
};

std::vector<Entry> read_directory(Part& self, const Region& region) {
  const Block header = region.read(0, bundle_header_size, "the bundle's header");
  if (!header.view().starts_with(bundle_magic)) fail_at(header.origin(), "no bundle starts here");
  const std::uint64_t count = header.u64(bundle_magic.size());
  if (count > region.size() / entry_header_size) {
    fail_at(header.origin() + bundle_magic.size(), "{} bytes cannot hold the {} entries stated",
            region.size(), count);
  }
  std::vector<Entry> entries;
  std::uint64_t next = header.size();
  while (entries.size() < count) {
    const Block numbers = region.read(next, entry_header_size, "an entry's header");
    const std::uint64_t length = numbers.u64(16);
    if (length == 0 || length > longest_id) {
      fail_at(numbers.origin() + 16, "an entry's id has {} bytes, but must have 1 to {}", length,
              longest_id);
    }
    const Block id = region.read(next + numbers.size(), length, "an entry's id");
    region.quota().spend(sizeof(Part));
    entries.push_back({numbers.u64(0), numbers.u64(8), std::string(id.view()),
                       span_of(region.locate(numbers), region.locate(id))});
    next += numbers.size() + id.size();
  }
  self.object.metadata_location = region.part(0, next, "").location();
  return entries;
}

}  // namespace

bool looks_like_bundle(const Bytes& head) {
  if (head.size() < bundle_header_size + entry_header_size + 1) return false;
  const std::uint64_t count = head.u64(bundle_magic.size());
  const std::uint64_t length = head.u64(bundle_header_size + 16);
  const char first = static_cast<char>(head.u8(bundle_header_size + entry_header_size));
  return count > 0 && count < most_likely_entries && length > 0 && length <= longest_id &&
         first >= 'a' && first <= 'z';
}

bool looks_like_compressed_bundle(const Bytes& head) {
  if (head.size() < compressed_header_sizes.back() + 4) return false;
  const std::uint16_t version = head.u16(4);
  if (version < 1 || version > compressed_header_sizes.size()) return false;
  const std::string_view stream = head.view().substr(compressed_header_sizes[version - 1]);
  return (head.u16(6) == method_zstd && stream.starts_with(zstd_magic)) ||
         (head.u16(6) == method_zlib && stream.starts_with('\x78'));
}

Part& add_bundle_entry(Part& parent, const Region& region, std::string_view id) {
  Part& entry = id.starts_with("host-") ? parent.add(Kind::Host, region)
                                        : add_image(parent, region, targets::target_in_id(id));
  entry.object.bundle_id = id;
  return entry;
}

Taken list_bundle(Part& self, const Region& region) {
  std::vector<Entry> entries = read_directory(self, region);
  std::ranges::stable_sort(entries, {}, &Entry::offset);
  Taken taken{self.object.metadata_location->size};
  for (Entry& entry : entries) {
    const bool inside = fits(entry.offset, entry.size, region.size());
    const bool overlaps = entry.size > 0 && entry.offset < taken.size;
    if ((inside && !overlaps) || entry.size == 0) {
      const Region stored = region.part(std::min(entry.offset, region.size()), entry.size, "");
      add_bundle_entry(self, stored, entry.id);
      if (inside) taken.size = std::max(taken.size, entry.offset + entry.size);
    } else {
      const std::string problem =
          inside ? "overlap the directory or another entry"
                 : text("go past the end of the data, which has {}", region.size());
      Object& object = self.add_damaged(region.part(std::min(entry.offset, region.size()), 0, ""),
                                        {.message = text("the entry's {} bytes at +{} {}",
                                                         entry.size, entry.offset, problem),
                                         .offset = entry.header.offset})
                           .object;
      object.bundle_id = entry.id;
      object.target = targets::target_in_id(entry.id);
      taken.open_ended = true;
    }
    self.members.back().object.metadata_location = std::move(entry.header);
  }
  return taken;
}

Taken list_compressed_bundle(Part& self, const Region& region) {
  Object& object = self.object;
  const Block start = region.read(0, 8, "the compressed bundle's header");
  const std::uint16_t version = start.u16(4);
  const std::uint16_t method = start.u16(6);
  object.version = std::to_string(version);
  object.compression_id = method;
  if (version < 1 || version > compressed_header_sizes.size() || method > method_zstd) {
    self.limit(
        Inspection::Unsupported,
        text("compressed bundles of version {} and method {} are not known", version, method));
    return {start.size(), true};
  }
  const Block header =
      region.read(0, compressed_header_sizes[version - 1], "the compressed bundle's header");
  object.metadata_location = region.locate(header);
  const Compression compression = method == method_zstd ? Compression::Zstd : Compression::Zlib;
  const std::uint64_t decoded = version == 3 ? header.u64(16) : header.u32(version == 1 ? 8 : 12);
  std::uint64_t total = version == 3 ? header.u64(8) : header.u32(8);
  if (version == 1) {
    // Only the stream knows where it ends.
    const Region stream = region.from(header.size());
    total = header.size() + decode_stream(compression, stream, decoded,
                                          [&](std::string_view piece, std::uint64_t /*consumed*/) {
                                            region.quota().spend(piece.size());
                                          });
  }
  if (total <= header.size()) {
    fail_at(header.origin() + 8, "its size is {}, which leaves no room for data", total);
  }
  object.location = region.part(0, total, "the compressed bundle").from(header.size()).location();
  object.compression = compression;
  object.decoded_size = decoded;
  self.contents = Part::Contents::Bundle;
  self.checksum = Part::Checksum::Md5Prefix;
  self.expected_checksum = header.u64(header.size() - 8);
  return {total};
}

}  // namespace tilework::inspect
