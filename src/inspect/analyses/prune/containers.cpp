#include "inspect/analyses/prune/containers.h"

#include <algorithm>
#include <bit>

#include "inspect/formats/amd/bundle.h"
#include "inspect/formats/nvidia/fatbin.h"
#include "inspect/io/codecs.h"
#include "inspect/report/target_filter.h"
#include "support/hash.h"
#include "support/memory.h"

namespace tilework::inspect::pruning {
namespace {

/// Only what is kept is compressed again, so a slow level costs little.
constexpr int zstd_level = 12;
constexpr int zlib_level = 9;
constexpr std::uint64_t bundle_alignment = 4096;

class ContainerWriter {
 public:
  ContainerWriter(const Binary& binary, Quota& quota) : binary_(binary), quota_(quota) {}

  /// With nothing left it is a header alone, as nvprune leaves it.
  Splice fatbin(const Object& container) {
    Splice entries;
    const std::span children = binary_.children(&container);
    for (std::size_t i = 0; i < children.size(); ++i) {
      const Object& entry = *children[i];
      const std::span members = binary_.children(&entry);
      if (std::ranges::any_of(members, unwanted())) {
        add_ungrouped(entries, entry, members);
      } else if (!binary_.is_unwanted(entry)) {
        const std::uint64_t start = entry.metadata_location->offset;
        const std::uint64_t end = i + 1 < children.size()
                                      ? children[i + 1]->metadata_location->offset
                                      : container.location.offset + container.location.size;
        entries.copy(start, end - start);
      }
    }
    std::string header = bytes_at(*container.metadata_location);
    put(header, fatbin_size_field, entries.size());
    Splice whole(std::move(header));
    whole.add(entries);
    return whole;
  }

  Splice bundle(const Object& container) {
    if (container.compression == Compression::None)
      return plain_bundle(container, container.location.offset);
    const std::string old_bundle = decoded(container);
    const std::string plain = plain_bundle(container, 0).bytes(Storage(old_bundle));
    const bool is_zstd = container.compression == Compression::Zstd;
    const std::string stream =
        compressed(container.compression, plain, is_zstd ? zstd_level : zlib_level);
    std::string header = bytes_at(*container.metadata_location);
    const std::uint64_t total = header.size() + stream.size();
    if (container.version == "3") {
      put(header, 8, total);
      put<std::uint64_t>(header, 16, plain.size());
    } else {
      put(header, 8, static_cast<std::uint32_t>(container.version == "1" ? plain.size() : total));
      if (container.version == "2") put(header, 12, static_cast<std::uint32_t>(plain.size()));
    }
    Digest md5(Digest::Algorithm::Md5);
    md5.add(plain);
    put(header, header.size() - 8, Bytes(md5.finish()).u64(0));
    return Splice(header + stream);
  }

  bool has_unwanted(const Object& object) const {
    return binary_.is_unwanted(object) ||
           std::ranges::any_of(binary_.children(&object),
                               [&](const Object* child) { return has_unwanted(*child); });
  }

 private:
  std::function<bool(const Object*)> unwanted() const {
    return [this](const Object* object) { return binary_.is_unwanted(*object); };
  }
  Region region_of(const Location& location) const { return {binary_.storage(), location, quota_}; }
  std::string bytes_at(const Location& location) const {
    return std::string(region_of(location).read(0, location.size, "a header").view());
  }

  std::string decoded(const Object& object) const {
    quota_.check_in_memory(*object.decoded_size, "a compressed container");
    std::string all;
    decode_stream(object.compression, region_of(object.location), *object.decoded_size,
                  [&](std::string_view piece, std::uint64_t /*consumed*/) { all += piece; });
    return all;
  }

  /// What is kept of a group becomes ordinary entries.
  void add_ungrouped(Splice& entries, const Object& group,
                     std::span<const Object* const> members) const {
    if (std::ranges::all_of(members, unwanted())) return;
    const std::string all = decoded(group);
    for (const Object* member : members) {
      if (binary_.is_unwanted(*member)) continue;
      const std::string_view payload =
          Bytes(all).slice(member->location.offset, member->location.size).view();
      entries.add(zstd_entry(bytes_at(*member->metadata_location),
                             compressed(Compression::Zstd, payload, zstd_level), payload.size()));
    }
  }

  /// Payloads keep the alignment that they all had.
  Splice plain_bundle(const Object& container, std::uint64_t origin) const {
    std::vector<const Object*> kept;
    std::uint64_t offsets = bundle_alignment;
    std::string directory(bundle_magic);
    directory.append(8, '\0');
    std::uint64_t directory_size = directory.size();
    for (const Object* entry : binary_.children(&container)) {
      if (entry->location.size > 0) offsets |= entry->location.offset - origin;
      if (binary_.is_unwanted(*entry)) continue;
      kept.push_back(entry);
      directory_size += entry->metadata_location->size;
    }
    std::ranges::sort(kept, {},
                      [](const Object* entry) { return entry->metadata_location->offset; });
    put<std::uint64_t>(directory, bundle_magic.size(), kept.size());
    Splice payloads;
    for (const Object* entry : kept) {
      const std::uint64_t start =
          round_up(directory_size + payloads.size(), std::uint64_t{1} << std::countr_zero(offsets));
      payloads.pad_to(start - directory_size);
      payloads.copy(entry->location.offset, entry->location.size);
      std::string numbers(24, '\0');
      put(numbers, 0, start);
      put(numbers, 8, entry->location.size);
      put<std::uint64_t>(numbers, 16, entry->bundle_id->size());
      directory += numbers + *entry->bundle_id;
    }
    Splice whole(std::move(directory));
    whole.add(payloads);
    return whole;
  }

  const Binary& binary_;
  Quota& quota_;
};

}  // namespace

Splice Slot::content() const {
  if (shrinks()) return *smaller;
  Splice same;
  same.copy(offset, size);
  return same;
}

std::vector<Slot> slots_in(const Binary& binary, const Object* parent, Quota& quota) {
  ContainerWriter writer(binary, quota);
  const std::uint64_t origin = parent != nullptr ? parent->location.offset : 0;
  std::vector<Slot> slots;
  for (const Object* container : binary.children(parent)) {
    const Location& stored = container->location;
    const std::uint64_t start = container->metadata_location
                                    ? std::min(container->metadata_location->offset, stored.offset)
                                    : stored.offset;
    const std::uint64_t most =
        container->kind == Kind::Fatbin ? fatbin_alignment : bundle_alignment;
    Slot& slot =
        slots.emplace_back(Slot{container, start, stored.offset + stored.size - start,
                                std::uint64_t{1} << std::countr_zero((start - origin) | most)});
    if (!offers_choice(container->kind) || container->inspection != Inspection::Complete ||
        !writer.has_unwanted(*container))
      continue;
    Splice content =
        container->kind == Kind::Fatbin ? writer.fatbin(*container) : writer.bundle(*container);
    if (content.size() < slot.size) slot.smaller = std::move(content);
  }
  return slots;
}

}  // namespace tilework::inspect::pruning
