#include "inspect/scan/walker.h"

#include <zlib.h>

#include "inspect/formats/amd/bundle.h"
#include "inspect/formats/hosts/hosts.h"
#include "inspect/io/codecs.h"
#include "inspect/io/threads.h"
#include "inspect/report/traits.h"
#include "support/hash.h"

namespace tilework::inspect {
namespace {

/// Containers are decoded together until there are enough, or their bytes are too many.
constexpr std::size_t fewest_together = 4;
constexpr std::size_t most_together = 256;
constexpr std::uint64_t bytes_together = std::uint64_t{32} << 20;

}  // namespace

Walker::Walker(FileReport& file, const Request& request, const Surroundings& surroundings,
               ObjectTable& table, Quota& quota)
    : file_(file),
      request_(request),
      table_(table),
      quota_(quota),
      unpacking_(request.options, file.path, "unpacking", *file.size),
      payloads_(request, table, quota, surroundings.triton),
      next_layer_(surroundings.layer) {}

void Walker::walk_file(const Region& whole) {
  enter(std::nullopt, whole, 0, Part::Contents::File);
  payloads_.run();
}

/// What decodes before any damage is kept.
void Walker::decode(Opening& opening, const StoragePointer& storage) {
  const Part& part = *opening.part;
  Object& object = opening.part->object;
  Milestone reached;
  uLong crc = 0;
  if (opening.decoded) opening.decoded->expect(*object.decoded_size);
  Digest md5(Digest::Algorithm::Md5);
  decode_stream(object.compression, Region(storage, object.location, opening.quota),
                *object.decoded_size, [&](std::string_view piece, std::uint64_t consumed) {
                  if (!object.location.container_id) unpacking_.advance(consumed - reached.stored);
                  reached = {consumed, reached.decoded + piece.size()};
                  if (opening.decoded) object.milestones.push_back(reached);
                  if (part.checksum == Part::Checksum::Crc32)
                    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
                  if (part.checksum == Part::Checksum::Md5Prefix) md5.add(piece);
                  if (opening.decoded) opening.decoded->append(piece);
                });
  if (part.checksum == Part::Checksum::None) return;
  const bool is_crc = part.checksum == Part::Checksum::Crc32;
  if ((is_crc ? crc : Bytes(md5.finish()).u64(0)) != part.expected_checksum) {
    fail_at(object.location.offset, "its {} is wrong, so what is listed from it may be too",
            is_crc ? "CRC-32" : "MD5 hash");
  }
}

bool Walker::must_decode(const Part& part) const {
  if (part.object.kind == Kind::FatbinGroup) {
    return request_.decodes() && !part.members.empty() &&
           part.object.inspection == Inspection::Inventory;
  }
  return part.contents != Part::Contents::Listed && part.contents != Part::Contents::Unsized &&
         (part.object.compression != Compression::None || part.checksum != Part::Checksum::None);
}

/// Decodes the first of these parts, and some of those after it that need it.
std::deque<Walker::Opening> Walker::decode_next(std::span<Part> parts,
                                                const StoragePointer& storage, int depth) {
  std::deque<Opening> openings;
  std::uint64_t bytes = 0;
  for (Part& part : parts) {
    if (openings.size() >= (bytes < bytes_together ? most_together : fewest_together)) break;
    if (!must_decode(part)) continue;
    Opening& opening = openings.emplace_back(Opening{&part, quota_.portion()});
    opening.fault = attempt([&] {
      quota_.check_depth(depth + 1);
      if (part.object.compression == Compression::None && part.object.kind == Kind::Member) return;
      quota_.count_decoded(*part.object.decoded_size);
      bytes += *part.object.decoded_size;
      opening.decoded = std::make_shared<Storage>();
    });
    opening.refused = opening.fault.has_value();
  }
  for_each_index(openings.size(), [&](std::size_t i) {
    Opening& opening = openings[i];
    if (!opening.refused) opening.fault = attempt([&] { decode(opening, storage); });
  });
  return openings;
}

void Walker::compare(const std::vector<Part>& parts, Selector::Closest& closest) const {
  for (const Part& part : parts) {
    request_.selector.compare(part.object, closest);
    if (part.object.kind == Kind::FatbinGroup) compare(part.members, closest);
  }
}

void Walker::walk(std::vector<Part>& parts, Holder holder, const StoragePointer& storage) {
  if (holder.index && offers_choice(table_[*holder.index].kind)) compare(parts, holder.closest);
  std::deque<Opening> openings;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::optional<Opening> opening;
    if (must_decode(parts[i])) {
      if (openings.empty())
        openings = decode_next(std::span(parts).subspan(i), storage, holder.depth);
      opening = std::move(openings.front());
      openings.pop_front();
      quota_.count_read(opening->quota.bytes_read());
    }
    place(parts[i], holder, storage, opening);
  }
}

void Walker::place(Part& part, Holder& holder, const StoragePointer& storage,
                   const std::optional<Opening>& opening) {
  if (part.object.inspection == Inspection::NotSelected)
    return table_.set_aside(std::move(part.object), holder.index);
  part.object.id =
      (holder.index ? table_[*holder.index].id + "." : "") + std::to_string(holder.kept + 1);
  const std::size_t index = table_.add(std::move(part.object), holder.index);
  visit(part, index, holder, storage, opening);
  std::vector<Part>().swap(part.members);
  const Object& object = table_[index];
  // A layer stays, to hold the files that later ones delete.
  if (holds_file(object) && object.format != layer_format &&
      object.inspection == Inspection::Complete && index + 1 == table_.size()) {
    table_.set_last_aside();
  } else {
    ++holder.kept;
  }
}

void Walker::visit(Part& part, std::size_t index, const Holder& holder,
                   const StoragePointer& storage, const std::optional<Opening>& opening) {
  const Kind kind = table_[index].kind;
  const Location stored = table_[index].location;
  if (!is_payload(kind) && table_[index].inspection == Inspection::Inventory)
    table_[index].inspection = Inspection::Complete;
  // A group's headers, and so any faults in them, are outside the bytes that its members are in.
  const Text& container = table_[index].metadata_location
                              ? table_[index].metadata_location->container_id
                              : stored.container_id;
  for (const Fault& fault : part.faults) table_.record(index, fault, container);
  if (opening && opening->fault) table_.record(index, *opening->fault, stored.container_id);
  if (is_payload(kind))
    return payloads_.add(index, storage, holder.closest, member_name(holder.index));

  const std::string id = table_[index].id;
  const StoragePointer decoded = opening ? opening->decoded : nullptr;
  if (kind == Kind::FatbinGroup) {
    for (Part& member : part.members) member.object.location.container_id = id;
    // A group's members have the rest of its fatbin for rivals.
    return walk(part.members, {index, holder.depth + 1, holder.closest},
                decoded ? decoded : std::make_shared<Storage>());
  }
  if (part.contents == Part::Contents::Listed)
    return walk(part.members, {index, holder.depth}, storage);
  if (opening && (opening->refused || (opening->fault && decoded && decoded->size() == 0))) return;
  const Region content =
      decoded ? Region(decoded, {.container_id = id, .size = decoded->size()}, quota_)
              : Region(storage, stored, quota_);
  if (part.contents == Part::Contents::Unsized) return walk_unsized(index, content, holder.depth);
  enter(index, content, holder.depth + 1, part.contents);
}

void Walker::enter(Index index, const Region& content, int depth, Part::Contents contents) {
  Part found;
  const std::optional<Fault> fault = attempt([&] {
    quota_.check_depth(depth);
    if (contents == Part::Contents::Bundle) return void(list_bundle(found, content));
    format_of(index) = list_file(found, content, file_.discovery);
    if (const Text name = member_name(index)) payloads_.add_companion(*name, content);
  });
  if (fault) found.faults.push_back(*fault);
  if (!index) file_.objects.reserve(quota_.object_count());
  for (std::string& reason : found.object.limitations)
    table_.limit(index, found.object.inspection, std::move(reason));
  for (const Fault& each : found.faults)
    table_.record(index, each, content.location().container_id);
  if (found.contents == Part::Contents::Archive)
    return walk_archive(index, content, Compression::None, depth);
  walk(found.members, {index, depth}, content.storage());
}

}  // namespace tilework::inspect
