#include "inspect/analyses/size/accounts.h"

#include <algorithm>

#include "inspect/formats/hosts/sections.h"
#include "inspect/report/places.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

/// A header's word for the size of something that was never decoded is believed up to this.
constexpr std::uint64_t largest_believed = std::uint64_t{1} << 40;

/// `part / whole` of `amount`. Differences of these add up to the amount exactly.
std::uint64_t scaled(std::uint64_t amount, std::uint64_t part, std::uint64_t whole) {
  if (part >= whole) return amount;
  if (amount == whole) return part;
  return static_cast<std::uint64_t>(__uint128_t{amount} * part / whole);
}

/// Whether installing undoes its compression.
bool is_packaging(const Object& object) { return holds_file(object) && !object.location.section; }

struct Range {
  std::uint64_t start = 0, end = 0;

  std::uint64_t size() const { return end - start; }
};

/// The file, or the decoded bytes of a compressed container.
struct Space {
  /// Where an offset in this lies in the outer space.
  std::uint64_t outward(std::uint64_t offset) const {
    if (offset == 0) return stored.start;
    const std::vector<Milestone>& milestones = container->milestones;
    if (offset >= milestones.back().decoded) return stored.end;
    const auto after = std::ranges::upper_bound(milestones, offset, {}, &Milestone::decoded);
    const Milestone before = after == milestones.begin() ? Milestone() : after[-1];
    const std::uint64_t within =
        before.stored + scaled(after->stored - before.stored, offset - before.decoded,
                               after->decoded - before.decoded);
    return std::min(stored.start + within, stored.end);
  }

  const Space* outer = nullptr;
  const Object* container = nullptr;
  Range stored;
};

/// Sets the sizes of a piece that is this range of the space.
Piece measured(Piece piece, const Space& space, Range range) {
  piece.decoded = piece.unpacked = range.size();
  for (const Space* inner = &space; inner->outer != nullptr; inner = inner->outer) {
    range = {inner->outward(range.start), inner->outward(range.end)};
    if (!is_packaging(*inner->container)) piece.unpacked = range.size();
  }
  piece.stored = range.size();
  return piece;
}

class Accountant {
 public:
  Accountant(const FileReport& file, std::unordered_map<std::string, Opened>& opened,
             Pieces& pieces)
      : file_(file), opened_(opened), pieces_(pieces), places_(file) {
    for (const auto* objects : {&file.objects, &file.other_members}) {
      for (const Object& object : *objects)
        children_[object.parent_id ? *object.parent_id : std::string_view()].push_back(&object);
    }
  }

  void run() {
    const bool searched = file_.discovery.coverage == Coverage::Complete || !file_.objects.empty();
    const Piece labels{.file = pieces_.places.number(file_.path),
                       .library = pieces_.places.number(file_.path),
                       .purpose = searched ? Purpose::Host : Purpose::Unread};
    divide(children_[""], {}, {0, file_.size.value_or(0)}, labels, false);
  }

 private:
  /// A child's bytes, or its header where that lies outside them.
  struct Claim {
    Range range;
    const Object* child;
    bool is_header;
  };

  static std::vector<Claim> claims_of(std::span<const Object* const> children) {
    std::vector<Claim> claims;
    for (const Object* child : children) {
      const Location& stored = child->location;
      const std::optional<Location>& header = child->metadata_location;
      if (header && header->container_id == stored.container_id &&
          header->offset + header->size <= stored.offset)
        claims.push_back({{header->offset, header->offset + header->size}, child, true});
      claims.push_back({{stored.offset, stored.offset + stored.size}, child, false});
    }
    std::ranges::stable_sort(claims, {}, [](const Claim& claim) { return claim.range.start; });
    return claims;
  }

  Piece labelled(Piece labels, const Object& object) {
    Names& names = pieces_.places;
    const std::string name = object.name.value_or("");
    if (object.kind == Kind::Member) {
      const Place place = places_.add(object);
      labels.member = names.number(*place.path);
      if (place.library != nullptr)
        labels.library = names.number(nested_path(file_.path, *place.library));
    } else if (object.kind == Kind::Section && object.id.empty()) {
      if (!file_.objects.empty()) labels.leftover = &Leftovers::host_debug;
    } else if (object.kind == Kind::Section) {
      labels.section = names.number(name);
      if (is_left_by_linker(object,
                            children_[object.parent_id ? *object.parent_id : std::string_view()]))
        labels.leftover = &Leftovers::link_inputs;
    } else if (holds_gpu_code(object)) {
      labels.kind = names.number(to_string(object.kind));
      if (object.target) labels.target = names.number(*object.target);
    }
    return labels;
  }

  void add(const Piece& labels, const Space& space, Range range) {
    if (range.size() > 0) pieces_.add(measured(labels, space, range));
  }

  /// What no child claims keeps `labels`. With `pads`, what follows a child is its padding.
  void divide(std::span<const Object* const> children, const Space& space, Range whole,
              Piece labels, bool pads) {
    if (!children.empty() && children.front()->kind == Kind::Member)
      labels.purpose = Purpose::Headers;
    Piece gap = labels;
    std::uint64_t next = whole.start;
    for (const Claim& claim : claims_of(children)) {
      const std::uint64_t start = std::clamp(claim.range.start, next, whole.end);
      const Range range{start, std::clamp(claim.range.end, start, whole.end)};
      add(gap, space, {next, start});
      Piece inner = labelled(labels, *claim.child);
      inner.purpose = Purpose::Headers;
      claim.is_header ? add(inner, space, range) : enter(*claim.child, space, range, inner);
      // Nothing is aligned after a directory's last entry but the first payload.
      if (pads) gap = claim.is_header ? labels : inner;
      next = range.end;
    }
    add(gap, space, {next, whole.end});
  }

  void start_stream(Piece& labels, const Object& object) {
    if (object.compression == Compression::None) return;
    const bool is_packed = is_packaging(object);
    if (labels.stored_stream != 0 && (is_packed || labels.unpacked_stream != 0)) return;
    const std::uint32_t stream = pieces_.new_stream();
    if (labels.stored_stream == 0) labels.stored_stream = stream;
    if (!is_packed) labels.unpacked_stream = stream;
  }

  void enter(const Object& object, const Space& space, Range range, Piece labels) {
    start_stream(labels, object);
    if (const auto found = opened_.find(object.id); found != opened_.end())
      return add_shares(found->second, measured(labels, space, range));
    const auto children = object.id.empty() ? children_.end() : children_.find(object.id);
    const bool is_compressed = object.compression != Compression::None;
    const std::uint64_t decoded = object.milestones.empty() ? 0 : object.milestones.back().decoded;
    if (children == children_.end() || (is_compressed && decoded == 0))
      return add_whole(object, measured(labels, space, range));

    const bool holds_payloads = !holds_file(object) && object.kind != Kind::Section;
    if (!holds_payloads && !is_all_containers(object)) labels.purpose = Purpose::Host;
    if (is_compressed) {
      divide(children->second, {&space, &object, range}, {0, decoded}, labels, holds_payloads);
    } else {
      divide(children->second, space, range, labels, holds_payloads);
    }
  }

  /// In a section that is meant for containers, the rest is padding.
  static bool is_all_containers(const Object& object) {
    return object.kind == Kind::Section && object.name && holds_only_containers(*object.name);
  }

  void add_whole(const Object& object, Piece piece) {
    const bool is_code = holds_gpu_code(object);
    if (object.inspection == Inspection::NotSelected && !is_code) {
      piece.purpose = object.kind == Kind::Member ? Purpose::Deleted : Purpose::Host;
    } else if (has_failed(object) || object.kind == Kind::Unknown || is_compiled(object.kind) ||
               (!is_code && object.inspection != Inspection::Complete)) {
      piece.purpose = Purpose::Unread;
    } else if (is_code || holds_file(object) || object.kind == Kind::Host) {
      piece.purpose = is_code ? Purpose::Intermediate : Purpose::Host;
    }
    if (object.compression != Compression::None && object.inspection != Inspection::Malformed &&
        object.decoded_size && *object.decoded_size <= largest_believed) {
      piece.decoded = *object.decoded_size;
      if (is_packaging(object)) piece.unpacked = piece.decoded;
    }
    if (piece.stored > 0 || piece.decoded > 0) pieces_.add(piece);
  }

  /// Each share gets the payload's stored bytes in proportion to its decoded ones.
  void add_shares(Opened& opened, const Piece& whole) {
    std::uint64_t decoded = 0;
    for (const Share& share : opened.shares) decoded += share.bytes;
    if (opened.shares.empty()) opened.shares.emplace_back();
    opened.first_piece = pieces_.all().size();
    Piece before;
    std::uint32_t last_kernel = Share::no_kernel;
    for (const Share& share : opened.shares) {
      Piece piece = whole;
      piece.purpose = share.purpose;
      if (share.is_strippable && piece.leftover == nullptr)
        piece.leftover = &Leftovers::device_debug;
      if (share.kernel != Share::no_kernel) {
        piece.kernel = opened.kernel_names[share.kernel];
        piece.starts_kernel = share.kernel != std::exchange(last_kernel, share.kernel);
      }
      before.decoded += piece.decoded = share.bytes;
      before.stored += piece.stored = scaled(whole.stored, before.decoded, decoded) - before.stored;
      before.unpacked += piece.unpacked =
          scaled(whole.unpacked, before.decoded, decoded) - before.unpacked;
      pieces_.add(piece);
    }
  }

  const FileReport& file_;
  std::unordered_map<std::string, Opened>& opened_;
  Pieces& pieces_;
  Places places_;
  std::unordered_map<std::string_view, std::vector<const Object*>> children_;
};

}  // namespace

void account_for(const FileReport& file, std::unordered_map<std::string, Opened>& opened,
                 Pieces& pieces) {
  Accountant(file, opened, pieces).run();
}

}  // namespace tilework::inspect
