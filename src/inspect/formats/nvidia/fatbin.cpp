#include "inspect/formats/nvidia/fatbin.h"

#include <algorithm>

#include "support/memory.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t container_header_size = 16;
constexpr std::uint64_t shortest_entry_header = 48;
constexpr std::uint64_t usual_entry_header = 64;
constexpr std::uint64_t resync_window = std::uint64_t{64} << 10;

/// Offsets in an entry's header.
namespace field {
constexpr std::uint64_t kind = 0;
constexpr std::uint64_t version = 2;
constexpr std::uint64_t header_size = 4;  // In a group's member: its offset in the decoded group.
constexpr std::uint64_t padded_size = 8;
constexpr std::uint64_t compressed_size = 16;
constexpr std::uint64_t extra = 20;  // The offset of an {offset, size} pair, or 0.
constexpr std::uint64_t minor = 24;
constexpr std::uint64_t major = 26;
constexpr std::uint64_t architecture = 28;
constexpr std::uint64_t name = 32;  // An {offset, size} pair.
constexpr std::uint64_t flags = 40;
constexpr std::uint64_t decoded_size = 56;
}  // namespace field

namespace flag {
constexpr std::uint64_t debug = 0x2;
constexpr std::uint64_t legacy_codec = 0x1000;
constexpr std::uint64_t lz4 = 0x2000;
constexpr std::uint64_t zstd = 0x8000;
constexpr std::uint64_t opaque = 0x10000;
constexpr std::uint64_t specific = 0x100000;
constexpr std::uint64_t family = 0x200000;
}  // namespace flag

Kind kind_of(std::uint16_t number) {
  switch (number) {
    case 0x1: return Kind::Ptx;
    case 0x2: return Kind::Cubin;
    case 0x8: return Kind::LtoIr;
    case 0x80: return Kind::TileIr;
    case 0x100: return Kind::FatbinGroup;
    default: return Kind::Unknown;
  }
}

bool looks_like_entry(const Bytes& head) {
  return head.size() >= shortest_entry_header && (head.u16(field::version) | 1U) == 0x101 &&
         head.u16(field::kind) != 0 && head.u32(field::header_size) >= shortest_entry_header &&
         head.u32(field::header_size) % 4 == 0;
}

std::string version_in(const Bytes& header, Kind kind) {
  const unsigned major = header.u16(field::major);
  // For Tile IR, nvcc packs both numbers into the one field.
  if (kind == Kind::TileIr && major > UINT8_MAX) return text("{}.{}", major >> 8U, major & 0xffU);
  return text("{}.{}", major, header.u16(field::minor));
}

/// The text that an {offset, size} pair in the header points at.
Text text_at(const Bytes& header, std::uint64_t pair, std::string_view what, Quota& quota) {
  if (header.u32(pair + 4) == 0) return std::nullopt;
  const Bytes bytes = header.slice(header.u32(pair), header.u32(pair + 4), what);
  quota.spend(bytes.size());
  return std::string(bytes.until_nul());
}

/// Fills in what ordinary entries and the members of a group have in common.
void describe(Part& entry, const Bytes& header, const Region& region) {
  Object& object = entry.object;
  const std::uint64_t flags = header.u64(field::flags);
  object.raw_kind = header.u16(field::kind);
  object.raw_flags = flags;
  object.metadata_location = region.locate(header);
  if (object.kind == Kind::FatbinGroup) return;
  if (const std::uint32_t number = header.u32(field::architecture); number != 0) {
    object.target = "sm_" + std::to_string(number) +
                    ((flags & flag::family) != 0     ? "f"
                     : (flags & flag::specific) != 0 ? "a"
                                                     : "");
  }
  object.version = version_in(header, object.kind);
  object.name = text_at(header, field::name, "the source name", region.quota());
  if (const std::uint32_t pair = header.u32(field::extra);
      pair != 0 && object.kind != Kind::Cubin) {
    object.options = text_at(header, pair, "the option string", region.quota());
  }
  if (object.kind == Kind::Unknown) {
    entry.limit(Inspection::Unsupported,
                text("entries of kind {} are not known", *object.raw_kind));
  } else if ((flags & flag::opaque) != 0 || object.kind == Kind::LtoIr) {
    entry.limit(Inspection::Opaque, std::string(opaque_reason));
  }
}

void describe_compression(Part& entry, const Bytes& header) {
  Object& object = entry.object;
  const std::uint64_t codec =
      header.u64(field::flags) & (flag::legacy_codec | flag::lz4 | flag::zstd);
  if (codec == 0) return;
  object.compression_id = codec;
  object.compression = codec == flag::zstd  ? Compression::Zstd
                       : codec == flag::lz4 ? Compression::Lz4
                                            : Compression::Unknown;
  object.decoded_size.reset();
  if (object.compression == Compression::Unknown) {
    return entry.limit(Inspection::Unsupported, text("compression {:#x} is not known", codec));
  }
  object.decoded_size = header.u64(field::decoded_size);
  const std::uint32_t stored = header.u32(field::compressed_size);
  if (stored > object.location.size) {
    fail_at(header.origin() + field::compressed_size,
            "the entry has {} bytes, but says that {} are compressed", object.location.size,
            stored);
  }
  object.location.size = stored;
}

/// `nvcc --concat` compresses several entries as one, and puts their headers in the group's.
void list_group(Part& group, const Bytes& header, const Region& region) {
  const std::uint64_t pair = header.u32(field::extra);
  // A count and a size, and then the headers.
  const Bytes list = header.slice(pair, header.u32(pair + 4), "the group's list of entries");
  Bytes rest = list.from(8);
  for (std::uint32_t left = header.u32(pair); left > 0; --left) {
    std::uint64_t size = rest.slice(0, usual_entry_header, "a grouped entry's header").size();
    for (const std::uint64_t at : {std::uint64_t{rest.u32(field::extra)}, field::name}) {
      if (at == 0) continue;
      const std::uint64_t end = std::uint64_t{rest.u32(at)} + rest.u32(at + 4);
      const bool has_nul = at == field::name || kind_of(rest.u16(field::kind)) != Kind::Cubin;
      size = std::max({size, at + 8, end + (has_nul ? 1 : 0)});
    }
    size = std::min<std::uint64_t>(round_up(size, fatbin_alignment), rest.size());
    const Bytes inner = rest.slice(0, size);
    rest = rest.from(size);
    const Kind kind = kind_of(inner.u16(field::kind));
    if (!is_payload(kind) || (inner.u16(field::version) | 1U) != 0x101) {
      fail_at(inner.origin(), "a group lists something that is not an entry");
    }
    const std::uint64_t offset = inner.u32(field::header_size);
    const std::uint64_t bytes = inner.u64(field::padded_size);
    const Location* last = group.members.empty() ? nullptr : &group.members.back().object.location;
    if (!fits(offset, bytes, group.object.decoded_size.value_or(0)) ||
        (last != nullptr && offset < last->offset + last->size)) {
      fail_at(inner.origin(), "a grouped entry lies outside its group, or over the one before it");
    }
    Part& member = group.add(kind, region);
    member.object.location = {.offset = offset, .size = bytes};
    member.object.decoded_size = bytes;
    describe(member, inner, region);
  }
}

/// Adds the entry at the start of the region, and returns its size. If that cannot be told, it
/// throws, perhaps after adding the entry.
std::uint64_t add_entry(Part& fatbin, const Region& region) {
  Block head = region.peek(0, 2 * head_bytes);
  if (!looks_like_entry(head.slice(0, shortest_entry_header, "an entry's header"))) {
    fail_at(head.origin(), "no entry starts here");
  }
  const std::uint64_t header_size = head.u32(field::header_size);
  if (header_size > head.size()) head = region.read(0, header_size, "an entry's header");
  const Bytes header = head.slice(0, header_size);
  const std::uint64_t padded = header.u64(field::padded_size);
  const std::uint64_t present = std::min(padded, region.size() - header_size);
  Part& entry = fatbin.add(kind_of(header.u16(field::kind)), region.part(header_size, present, ""));
  const std::optional<Fault> fault = damage_in([&] {
    describe(entry, header, region);
    if (present < padded) return;
    describe_compression(entry, header);
    if (entry.object.kind == Kind::FatbinGroup) list_group(entry, header, region);
  });
  if (fault) entry.faults.push_back(*fault);
  if (present < padded) entry.object.decoded_size.reset();
  return header_size + region.part(header_size, padded, "the entry").size();
}

/// The offset of the next entry or fatbin after damage at `from`, or else the region's size.
std::uint64_t resynchronise(const Region& region, std::uint64_t from) {
  std::uint64_t reach = head_bytes;
  for (std::uint64_t start = from; start < region.size();
       reach = std::min(2 * reach, resync_window)) {
    const Block window = region.peek(start, reach + head_bytes);
    for (std::uint64_t at = 0; at < std::min(reach, window.size()); at += fatbin_alignment) {
      const Bytes head = window.from(at);
      if (looks_like_fatbin(head)) return start + at;
      if (looks_like_entry(head) && kind_of(head.u16(field::kind)) != Kind::Unknown &&
          head.u64(field::padded_size) % fatbin_alignment == 0 &&
          head.u32(field::architecture) < 1000 &&
          fits(head.u32(field::header_size), head.u64(field::padded_size),
               region.size() - start - at)) {
        return start + at;
      }
    }
    start += reach;
  }
  return region.size();
}

}  // namespace

bool is_fatbin_entry(const Object& object) {
  // The image of an offload binary has flags too, but in a shorter header.
  return object.raw_flags && object.metadata_location &&
         object.metadata_location->size >= shortest_entry_header;
}

bool is_debug_entry(const Object& entry) {
  return (entry.raw_flags.value_or(0) & flag::debug) != 0;
}

std::string zstd_entry(std::string header, std::string_view frame, std::uint64_t decoded_size) {
  header.resize(round_up(header.size(), fatbin_alignment));
  const std::uint64_t padded = round_up(frame.size(), fatbin_alignment);
  put(header, field::flags, (Bytes(header).u64(field::flags) & ~flag::lz4) | flag::zstd);
  put(header, field::header_size, static_cast<std::uint32_t>(header.size()));
  put(header, field::padded_size, padded);
  put(header, field::compressed_size, static_cast<std::uint32_t>(frame.size()));
  put(header, field::decoded_size, decoded_size);
  return header.append(frame).append(padded - frame.size(), '\0');
}

bool looks_like_fatbin(const Bytes& head) {
  return head.size() > container_header_size && head.view().starts_with(fatbin_magic) &&
         head.u16(4) == 1 && head.u16(6) == container_header_size &&
         head.u64(8) >= shortest_entry_header && looks_like_entry(head.from(container_header_size));
}

Taken list_fatbin(Part& self, const Region& region) {
  const Block header = region.read(0, container_header_size, "the fatbin's header");
  self.object.metadata_location = region.locate(header);
  if (header.u16(4) != 1 || header.u16(6) != container_header_size) {
    fail_at(header.origin() + 4,
            "its version is {} and its header has {} bytes, but 1 and {} are expected",
            header.u16(4), header.u16(6), container_header_size);
  }
  const std::uint64_t stated = header.u64(fatbin_size_field);
  const Region entries =
      region.part(header.size(), std::min(stated, region.size() - header.size()), "the entries");
  std::uint64_t next = 0;
  bool damaged = false;
  while (next < entries.size()) {
    const std::size_t count = self.members.size();
    const std::optional<Fault> fault =
        damage_in([&] { next += add_entry(self, entries.from(next)); });
    if (!fault) continue;
    if (entries.peek(next, fatbin_magic.size()).view() == fatbin_magic) break;
    const std::uint64_t end = resynchronise(entries, next + fatbin_alignment);
    if (self.members.size() == count) {
      self.add_damaged(entries.part(next, end - next, ""), *fault);
    } else {
      Location& stored = self.members.back().object.location;
      stored.size = std::max(entries.origin() + end, stored.offset) - stored.offset;
      self.members.back().faults.push_back(*fault);
    }
    damaged = true;
    next = end;
  }
  if (next != stated && !damaged) {
    self.faults.push_back(
        {.message = text("its entries end after {} of their {} bytes", next, stated),
         .offset = entries.origin() + next});
  }
  return {header.size() + next};
}

}  // namespace tilework::inspect
