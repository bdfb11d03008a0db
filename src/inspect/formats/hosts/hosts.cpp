#include "inspect/formats/hosts/hosts.h"

#include <algorithm>
#include "inspect/formats/amd/kpack.h"
#include "inspect/formats/elf.h"
#include "inspect/formats/hosts/tar.h"
#include "inspect/formats/images.h"
#include "inspect/formats/search.h"
#include "support/memory.h"

namespace tilework::inspect {
namespace {

using namespace std::string_view_literals;

/// Formats that could hide GPU code from a search.
struct Closed {
  std::string_view magic, format, reason;
};

constexpr auto closed_formats = std::to_array<Closed>({
    {"7z\xBC\xAF\x27\x1C", "7z", "Tilework does not open 7z archives; unpack it first"},
    {"Rar!\x1A\x07", "rar", "Tilework does not open RAR archives; unpack it first"},
    {"MSCF\0\0\0\0"sv, "cab", "Tilework does not open cabinets; unpack it first"},
    {"hsqs", "squashfs", "Tilework does not open SquashFS images; unpack it first"},
    {"#!/usr/bin/env run-singularity", "sif", "Tilework does not open SIF images; unpack it first"},
    {"LZIP\1", "lzip", "Tilework does not open lzip files; unpack it first"},
    {"\x1F\x9D\x90", "compress", "Tilework does not open .Z files; unpack it first"},
    {"\x02\x21\x4C\x18", "lz4", "Tilework does not open LZ4's legacy format; unpack it first"},
    {"!<thin>\n", "thin-ar", "code is elsewhere: a thin archive only names its members' files"},
});

constexpr std::string_view rpm_magic = "\xED\xAB\xEE\xDB";

/// A lead, a header of signatures padded to 8 bytes, and the main header come before the payload.
Region rpm_payload(const Region& region) {
  constexpr std::uint64_t lead_size = 96;
  constexpr std::uint64_t record_size = 16;
  const auto after_header = [&](std::uint64_t start) {
    const Block header = region.read(start, record_size, "the package's header");
    if (!header.view().starts_with("\x8E\xAD\xE8"))
      fail_at(header.origin(), "no rpm header starts here");
    const std::uint64_t size =
        record_size * (header.number<std::uint32_t>(8, std::endian::big) + 1ULL) +
        header.number<std::uint32_t>(12, std::endian::big);
    return start + region.part(start, size, "the package's header").size();
  };
  return region.from(after_header(round_up(after_header(lead_size), std::uint64_t{8})));
}

bool is_source_text(const Bytes& bytes) {
  return std::ranges::none_of(bytes.view(),
                              [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); });
}

void add_unsized(Part& self, const Region& region, Compression compression) {
  Part& stream = self.add(Kind::Stream, region);
  stream.contents = Part::Contents::Unsized;
  stream.object.compression = compression;
  stream.object.decoded_size.reset();
}

/// Sets the format before anything can fail.
void list_known(Part& self, const Region& region, Discovery& discovery, std::string_view& format) {
  const Block head = region.peek(0, head_bytes);
  for (const Closed& closed : closed_formats) {
    if (!head.view().starts_with(closed.magic)) continue;
    format = closed.format;
    return self.limit(Inspection::Unsupported, std::string(closed.reason));
  }
  // A tar starts with a file's name, which may look like anything.
  if (const auto archive = archive_format(region.peek(0, archive_head_bytes))) {
    format = *archive;
    self.contents = Part::Contents::Archive;
  } else if (const std::optional<Compression> codec = compression_named_by(head)) {
    format = codec == Compression::Lz4Frame ? "lz4" : to_string(*codec);
    add_unsized(self, region, *codec);
  } else if (head.view().starts_with(rpm_magic)) {
    format = "rpm";
    const Region payload = rpm_payload(region);
    add_unsized(self, payload,
                compression_named_by(payload.peek(0, head_bytes)).value_or(Compression::None));
  } else if (head.view().starts_with(kpack_magic)) {
    format = "kpack";
    list_kpack(self.add(Kind::Kpack, region), region);
  } else if (const std::optional<Kind> container = container_kind(head)) {
    format = to_string(*container);
    search(self, region, Expect::Containers, discovery);
  } else if (const Kind kind = payload_kind(region); kind != Kind::Unknown) {
    format = to_string(kind);
    if (looks_like_gpu_elf(head)) {
      search(self, region, Expect::Containers, discovery);
    } else {
      add_image(self, region, std::nullopt);
    }
  } else if (head.view().starts_with(elf_magic)) {
    format = "elf";
    list_elf(self, region, discovery);
  } else if (head.view().starts_with(ar_magic)) {
    format = head.view().substr(ar_magic.size()).starts_with("debian-binary") ? "deb" : "ar";
    list_ar(self, region);
  } else if (looks_like_zip(head)) {
    format = "zip";
    list_zip(self, region);
  } else if (const bool pe = looks_like_pe(region, head); pe || looks_like_coff(region, head)) {
    format = pe ? "pe" : "coff";
    list_coff(self, region, discovery);
  } else if (const std::optional<std::uint64_t> origin = origin_of_appended_zip(region)) {
    format = "zip";
    list_zip(self, region.from(*origin));
  } else {
    // A script may have an archive after it, so both ends count.
    const bool is_text = is_source_text(head) &&
                         is_source_text(region.peek(region.size() - head.size(), head_bytes));
    search(self, region, is_text ? Expect::Source : Expect::AnyData, discovery);
  }
}

}  // namespace

bool may_hold_code(const Region& start) {
  const Block head = start.peek(0, archive_head_bytes);
  const Kind kind = payload_kind(start);
  // Bitcode and SPIR-V are as often for a CPU or for graphics.
  return (kind != Kind::Unknown && kind != Kind::Bitcode && kind != Kind::SpirV) ||
         container_kind(head) || archive_format(head) || looks_like_zip(head) ||
         head.view().starts_with(elf_magic) || head.view().starts_with(ar_magic);
}

std::string_view list_file(Part& self, const Region& region, Discovery& discovery) {
  std::string_view format = "unknown";
  const std::optional<Fault> stop = attempt([&] {
    const std::optional<Fault> fault =
        damage_in([&] { list_known(self, region, discovery, format); });
    if (!fault) return;
    // What the damaged table would have listed can still be found by its content.
    self.faults.push_back(*fault);
    std::uint64_t listed = 0;
    if (!self.members.empty()) {
      const Location& last = self.members.back().object.location;
      listed = last.offset + last.size - region.origin();
    }
    search(self, region.from(listed), Expect::AnyData, discovery);
  });
  if (stop) self.faults.push_back(*stop);
  return format;
}

}  // namespace tilework::inspect
