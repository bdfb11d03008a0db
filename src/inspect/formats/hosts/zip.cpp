// Zip archives, such as wheels, with the zip64 extensions.
#include <algorithm>

#include "inspect/formats/hosts/hosts.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view local_magic = "PK\3\4";
constexpr std::string_view central_magic = "PK\1\2";
constexpr std::string_view end_magic = "PK\5\6";
constexpr std::string_view end64_magic = "PK\6\6";
constexpr std::string_view locator_magic = "PK\6\7";
constexpr std::uint64_t local_size = 30;
constexpr std::uint64_t central_size = 46;
constexpr std::uint64_t end_size = 22;
constexpr std::uint64_t end64_size = 56;
constexpr std::uint64_t locator_size = 20;
constexpr std::uint16_t extra_zip64 = 1;
constexpr std::uint16_t flag_encrypted = 0x1;
constexpr std::uint16_t flag_sizes_follow = 0x8;

struct Entry {
  std::uint16_t flags, method;
  std::uint32_t crc;
  std::uint64_t stored_size, decoded_size;
  std::uint64_t offset = 0;  ///< Of the local header.
  std::string name;
};

Compression compression_of(std::uint16_t method) {
  switch (method) {
    case 0: return Compression::None;
    case 8: return Compression::Deflate;
    case 12: return Compression::Bzip2;
    case 93: return Compression::Zstd;
    case 95: return Compression::Xz;
    default: return Compression::Unknown;
  }
}

/// Both kinds of header have these fields, from the flags on, and then a name and extra fields.
Entry parse_entry(const Bytes& fields, const Bytes& variable, std::uint64_t offset) {
  const Bytes name = variable.slice(0, fields.u16(20), "a member's name");
  const Bytes extras = variable.slice(name.size(), fields.u16(22), "a member's extra fields");
  Entry entry{fields.u16(0),  fields.u16(2), fields.u32(8),           fields.u32(12),
              fields.u32(16), offset,        std::string(name.view())};
  for (std::uint64_t at = 0; at + 4 <= extras.size(); at += 4 + extras.u16(at + 2)) {
    if (extras.u16(at) != extra_zip64) continue;
    const Bytes wide = extras.slice(at + 4, extras.u16(at + 2), "a zip64 field");
    std::uint64_t next = 0;
    for (std::uint64_t* number : {&entry.decoded_size, &entry.stored_size, &entry.offset}) {
      if (*number == UINT32_MAX) *number = wide.u64(std::exchange(next, next + 8));
    }
  }
  return entry;
}

Block read_tail(const Region& region) {
  const std::uint64_t reach = std::min(region.size(), locator_size + end_size + UINT16_MAX);
  return region.read(region.size() - reach, reach, "the archive's end");
}

/// The record ends with a comment, which may hold the magic number too.
std::optional<std::uint64_t> find_end_record(const Bytes& tail) {
  for (std::uint64_t at = tail.size(); at > 0;) {
    at = tail.view().rfind(end_magic, at - 1);
    if (at == std::string_view::npos) break;
    if (fits(at, end_size, tail.size()) && fits(at + end_size, tail.u16(at + 20), tail.size()) &&
        tail.u16(at + 4) == tail.u16(at + 6))
      return at;
  }
  return std::nullopt;
}

Block read_directory(const Region& region) {
  const Block tail = read_tail(region);
  const std::optional<std::uint64_t> found = find_end_record(tail);
  if (!found)
    fail_at(region.origin() + region.size(), "the zip has no directory, so it is cut short");
  const std::uint64_t at = *found;
  if (at < locator_size || !tail.view().substr(at - locator_size).starts_with(locator_magic)) {
    return region.read(tail.u32(at + 16), tail.u32(at + 12), "the zip's directory");
  }
  const Block end = region.read(tail.u64(at - locator_size + 8), end64_size, "the zip64 record");
  if (!end.view().starts_with(end64_magic)) fail_at(end.origin(), "no zip64 record starts here");
  return region.read(end.u64(48), end.u64(40), "the zip's directory");
}

std::vector<Entry> read_entries(const Region& region) {
  const Block directory = read_directory(region);
  if (directory.empty() && region.peek(0, local_magic.size()).view() == local_magic) {
    fail_at(directory.origin(), "the zip has members, but its directory is empty");
  }
  std::vector<Entry> entries;
  for (std::uint64_t next = 0; next < directory.size();) {
    const Bytes header = directory.slice(next, central_size, "a directory entry");
    if (!header.view().starts_with(central_magic)) {
      fail_at(header.origin(), "no entry of the zip's directory starts here");
    }
    const std::uint64_t size = std::uint64_t{header.u16(28)} + header.u16(30) + header.u16(32);
    const Bytes variable = directory.slice(next + central_size, size, "a directory entry");
    entries.push_back(parse_entry(header.slice(8, 24), variable, header.u32(42)));
    next += central_size + size;
  }
  return entries;
}

/// The local header with its name and extra fields.
Block read_local_header(const Region& region, std::uint64_t offset) {
  const Block fixed = region.read(offset, local_size, "a member's header");
  if (!fixed.view().starts_with(local_magic)) fail_at(fixed.origin(), "no zip member starts here");
  return region.read(offset, local_size + fixed.u16(26) + fixed.u16(28), "a member's header");
}

/// Returns where the member ends.
std::uint64_t add_member(Part& zip, const Region& region, const Entry& entry, const Bytes& header) {
  const Region rest = region.from(entry.offset + header.size());
  const Region stored = rest.part(0, std::min(entry.stored_size, rest.size()), "");
  Part& member = zip.add(Kind::Member, stored);
  Object& object = member.object;
  object.name = entry.name;
  object.metadata_location = region.locate(header);
  object.compression = compression_of(entry.method);
  object.compression_id = entry.method;
  if (object.compression != Compression::None) object.decoded_size = entry.decoded_size;
  if ((entry.flags & flag_encrypted) != 0) {
    member.limit(Inspection::Unsupported, "the member is encrypted");
  } else if (object.compression == Compression::Unknown) {
    member.limit(Inspection::Unsupported,
                 text("the member is compressed by method {}; unpack it first", entry.method));
  } else if (entry.stored_size > 0) {
    member.contents = Part::Contents::File;
    member.checksum = Part::Checksum::Crc32;
    member.expected_checksum = entry.crc;
  }
  if (const auto cut = damage_in([&] { rest.part(0, entry.stored_size, "the member"); })) {
    member.faults.push_back(*cut);
    member.checksum = Part::Checksum::None;
  }
  return entry.offset + header.size() + stored.size();
}

/// Without a directory, the members can be followed for as long as their headers give their sizes.
void follow_local_headers(Part& self, const Region& region) {
  for (std::uint64_t next = 0; region.peek(next, local_magic.size()).view() == local_magic;) {
    const Block header = read_local_header(region, next);
    Entry entry = parse_entry(header.slice(6, 24), header.from(local_size), 0);
    if ((entry.flags & flag_sizes_follow) != 0) return;
    entry.offset = next;
    next = add_member(self, region, entry, header);
  }
}

}  // namespace

bool looks_like_zip(const Bytes& head) {
  return head.view().starts_with(local_magic) || head.view().starts_with(end_magic);
}

std::optional<std::uint64_t> origin_of_appended_zip(const Region& region) {
  const Block tail = read_tail(region);
  const std::optional<std::uint64_t> at = find_end_record(tail);
  if (!at) return std::nullopt;
  if (*at >= locator_size && tail.view().substr(*at - locator_size).starts_with(locator_magic))
    return 0;
  const std::uint64_t end = region.size() - tail.size() + *at;
  const std::uint64_t size = tail.u32(*at + 12);
  const std::uint64_t stated = tail.u32(*at + 16);
  if (!fits(stated, size, end) || region.peek(end - size, 4).view() != central_magic)
    return std::nullopt;
  return end - size - stated;
}

void list_zip(Part& self, const Region& region) {
  std::vector<Entry> entries;
  if (const std::optional<Fault> fault = damage_in([&] { entries = read_entries(region); })) {
    self.faults.push_back(*fault);
    return follow_local_headers(self, region);
  }
  std::ranges::stable_sort(entries, {}, &Entry::offset);
  std::uint64_t end = 0;
  for (const Entry& entry : entries) {
    const std::optional<Fault> fault = damage_in([&] {
      if (entry.offset < end) {
        fail_at(region.origin() + entry.offset, "the member overlaps the one before it");
      }
      end = add_member(self, region, entry, read_local_header(region, entry.offset));
    });
    if (!fault) continue;
    Object& object =
        self.add_damaged(region.part(std::min(entry.offset, region.size()), 0, ""), *fault).object;
    object.kind = Kind::Member;
    object.name = entry.name;
  }
}

}  // namespace tilework::inspect
