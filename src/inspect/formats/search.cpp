#include "inspect/formats/search.h"

#include <algorithm>

#include "inspect/formats/amd/bundle.h"
#include "inspect/formats/amd/offload_binary.h"
#include "inspect/formats/elf.h"
#include "inspect/formats/images.h"
#include "inspect/formats/nvidia/embedded_ptx.h"
#include "inspect/formats/nvidia/fatbin.h"
#include "inspect/formats/nvidia/lto_ir.h"
#include "inspect/formats/streams.h"
#include "inspect/io/byte_vector.h"
#include "inspect/io/codecs.h"
#include "inspect/io/threads.h"

namespace tilework::inspect {
namespace {

struct Signature {
  std::string_view magic;
  Kind kind;
  /// Programs that handle these formats hold their magic numbers too, so more must match.
  bool (*is_plausible)(const Bytes& head);
  Taken (*list)(Part& self, const Region& region);
  /// For what its first bytes do not tell from other data.
  bool (*holds_code)(const Region& region) = nullptr;
  /// Which of the magic number's bytes the search compares, beside the first.
  std::uint8_t second = 3;

  bool is_container() const { return !is_payload(kind) && kind != Kind::Stream; }
};

bool names_codec(const Bytes& head) { return compression_named_by(head).has_value(); }

constexpr Signature stream_signature(std::string_view magic, bool (*is_plausible)(const Bytes&)) {
  return {magic,       Kind::Stream,      is_plausible,
          list_stream, stream_holds_code, static_cast<std::uint8_t>(magic.size() - 1)};
}

constexpr auto signatures = std::to_array<Signature>({
    {fatbin_magic, Kind::Fatbin, looks_like_fatbin, list_fatbin},
    {bundle_magic, Kind::Bundle, looks_like_bundle, list_bundle},
    {compressed_bundle_magic, Kind::Bundle, looks_like_compressed_bundle, list_compressed_bundle},
    {offload_binary_magic, Kind::OffloadBinary, looks_like_offload_binary, list_offload_binary},
    {elf_magic, Kind::Unknown, looks_like_gpu_elf, list_gpu_elf},
    {lto_ir_magic, Kind::LtoIr, looks_like_lto_ir, list_lto_ir},
    {".version", Kind::Ptx, looks_like_ptx_header, list_embedded_ptx, is_embedded_ptx, 1},
    stream_signature(zstd_magic, names_codec),
    stream_signature(gzip_magic, names_codec),
    stream_signature(lz4_magic, names_codec),
    stream_signature(xz_magic, names_codec),
    stream_signature("BZh", names_codec),
    stream_signature({"\x5D\0\0", 3}, names_codec),
    // One for each of zlib's ranges of levels.
    stream_signature("\x78\x01", looks_like_zlib),
    stream_signature("\x78\x5E", looks_like_zlib),
    stream_signature("\x78\x9C", looks_like_zlib),
    stream_signature("\x78\xDA", looks_like_zlib),
});

const Signature* signature_of(const Bytes& head) {
  for (const Signature& signature : signatures) {
    if (head.view().starts_with(signature.magic[0]) && head.view().starts_with(signature.magic))
      return &signature;
  }
  return nullptr;
}

struct Candidate {
  std::uint64_t offset;
  const Signature* signature;
};

template <std::size_t index>
[[gnu::always_inline]] inline ByteVector match(const char* bytes) {
  constexpr Signature signature = signatures[index];
  return (load_lanes(bytes) == static_cast<signed char>(signature.magic[0])) &
         (load_lanes(bytes + signature.second) ==
          static_cast<signed char>(signature.magic[signature.second]));
}

/// Finds what starts in the first `count` bytes of the window. Offsets are in the container.
void find_candidates(const Bytes& window, std::uint64_t count, std::vector<Candidate>& found) {
  const auto examine = [&](std::uint64_t at) {
    const Bytes head = window.slice(at, std::min(head_bytes, window.size() - at));
    const Signature* signature = signature_of(head);
    if (signature != nullptr && signature->is_plausible(head)) {
      found.push_back({head.origin(), signature});
    }
  };
  const char* data = window.view().data();
  std::uint64_t at = 0;
  for (; at + lane_count <= count && at + 2 * lane_count <= window.size(); at += lane_count) {
    const ByteVector matches = [&]<std::size_t... i>(std::index_sequence<i...>) {
      return (match<i>(data + at) | ...);
    }(std::make_index_sequence<signatures.size()>());
    for (std::uint32_t hits = true_lanes(matches); hits != 0; hits &= hits - 1)
      examine(at + std::countr_zero(hits));
  }
  for (; at < count; ++at) examine(at);
}

/// Looks ahead in stretches that grow while nothing is found. So the inside of a container is
/// mostly skipped, and a long run of other data is searched on every thread.
class Finder {
 public:
  Finder(const Region& region, Expect expect, Discovery& discovery)
      : region_(region), expect_(expect), discovery_(discovery) {}

  /// The first at or after `from`, which must not decrease. At the end, its signature is null.
  Candidate next(std::uint64_t from) {
    if (from > searched_) {
      searched_ = from;
      stretch_ = first_stretch;
    }
    while (true) {
      for (; used_ < found_.size(); ++used_) {
        const std::uint64_t offset = found_[used_].offset - region_.origin();
        const Candidate candidate{offset, found_[used_].signature};
        if (offset >= from && is_confirmed(candidate)) return candidate;
      }
      if (searched_ >= region_.size()) return {region_.size(), nullptr};
      search_stretch();
    }
  }

 private:
  static constexpr std::uint64_t first_stretch = std::uint64_t{1} << 10;
  static constexpr std::uint64_t longest_stretch = std::uint64_t{16} << 20;
  static constexpr std::uint64_t window_bytes = std::uint64_t{128} << 10;

  bool is_confirmed(const Candidate& candidate) const {
    const auto holds_code = candidate.signature->holds_code;
    return holds_code == nullptr ||
           (expect_ == Expect::AnyData && holds_code(region_.from(candidate.offset)));
  }

  void search_stretch() {
    region_.quota().check_interrupt();
    const std::uint64_t end = std::min(searched_ + stretch_, region_.size());
    std::vector<std::vector<Candidate>> windows((end - searched_ - 1) / window_bytes + 1);
    const auto search_window = [&](std::size_t i) {
      thread_local Scratch scratch;
      const std::uint64_t start = searched_ + i * window_bytes;
      const std::uint64_t count = std::min(window_bytes, end - start);
      const std::uint64_t size = std::min(count + head_bytes, region_.size() - start);
      const std::uint64_t origin = region_.origin() + start;
      const Bytes window(region_.storage()->read(origin, size, scratch.reserve(size)), origin);
      find_candidates(window, count, windows[i]);
    };
    if (windows.size() > 4) {
      for_each_index(windows.size(), search_window);
    } else {
      for (std::size_t i = 0; i < windows.size(); ++i) search_window(i);
    }
    found_.clear();
    used_ = 0;
    for (const auto& each : windows) found_.insert(found_.end(), each.begin(), each.end());
    if (!region_.storage()->in_memory()) region_.quota().count_read(end - searched_);
    discovery_.searched_bytes += end - searched_;
    searched_ = end;
    stretch_ = std::min(2 * stretch_, longest_stretch);
  }

  const Region& region_;
  Expect expect_;
  Discovery& discovery_;
  std::vector<Candidate> found_;
  std::size_t used_ = 0;
  std::uint64_t searched_ = 0;
  std::uint64_t stretch_ = first_stretch;
};

/// The first byte from `from` that is not zero, and the format whose magic number is there.
Candidate after_padding(const Region& region, std::uint64_t from) {
  Block head = region.peek(from, head_bytes);
  if (head.view().starts_with('\0')) {
    region.from(from).stream([&](Bytes piece) {
      const std::size_t zeros = std::min(piece.view().find_first_not_of('\0'), piece.size());
      from += zeros;
      return zeros == piece.size();
    });
    head = region.peek(from, head_bytes);
  }
  const Signature* signature = signature_of(head);
  if (signature != nullptr && !signature->is_container() && !looks_like_gpu_elf(head))
    signature = nullptr;
  return {from, signature};
}

/// Lists one candidate, and returns where it ends.
std::uint64_t take(Part& parent, const Region& region, Candidate candidate, Finder& finder) {
  const Region rest = region.from(candidate.offset);
  const Signature* signature = candidate.signature;
  Part& part = parent.add(signature != nullptr ? signature->kind : Kind::Unknown, rest);
  Taken taken{.size = 1, .open_ended = true};
  const std::optional<Fault> fault = damage_in([&] {
    if (signature == nullptr) fail_at(rest.origin(), "these bytes are no container of GPU code");
    taken = signature->list(part, rest);
  });
  if (fault) part.faults.push_back(*fault);

  std::uint64_t end = candidate.offset + taken.size;
  if (taken.open_ended) {
    // A container's own payloads do not mark its end.
    const bool holds_payloads = !part.members.empty();
    Candidate next = finder.next(end);
    while (holds_payloads && next.signature != nullptr && !next.signature->is_container())
      next = finder.next(next.offset + 1);
    end = next.offset;
  }
  if (part.object.compression == Compression::None) {
    part.object.location.size = end - candidate.offset;
    part.object.decoded_size = fault ? Count() : part.object.location.size;
  }
  return end;
}

}  // namespace

void search(Part& parent, const Region& region, Expect expect, Discovery& discovery) {
  Finder finder(region, expect, discovery);
  for (std::uint64_t next = 0; next < region.size();) {
    Candidate candidate =
        expect == Expect::Containers ? after_padding(region, next) : finder.next(next);
    if (candidate.offset == region.size()) return;
    if (candidate.signature != nullptr && candidate.signature->kind == Kind::Ptx)
      candidate.offset -= ptx_preamble_size(region.part(next, candidate.offset - next, ""));
    next = take(parent, region, candidate, finder);
  }
}

bool shows_binary_code(const Bytes& bytes) {
  std::vector<Candidate> found;
  find_candidates(bytes, bytes.size(), found);
  return std::ranges::any_of(
      found, [](const Candidate& each) { return each.signature->holds_code == nullptr; });
}

std::optional<Kind> container_kind(const Bytes& head) {
  const Signature* signature = signature_of(head);
  if (signature == nullptr || !signature->is_container()) return std::nullopt;
  return signature->kind;
}

}  // namespace tilework::inspect
