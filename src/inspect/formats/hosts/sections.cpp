#include "inspect/formats/hosts/sections.h"

#include <algorithm>

#include "inspect/formats/amd/bundle.h"
#include "inspect/formats/amd/kpack.h"
#include "inspect/formats/search.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t smallest_container = 40;
constexpr std::size_t longest_known_name = 32;

/// In the order of preference among sections that share their bytes.
enum class Role : std::uint8_t {
  Containers,
  LinkInputs,
  BundleEntry,
  Elsewhere,
  Data,
  Debug,
  Other
};

/// A PE image cuts names to eight bytes.
constexpr std::array<std::pair<std::string_view, Role>, 9> known_names{{
    {".nv_fatbin", Role::Containers},
    {".nv_fatb", Role::Containers},
    {".hip_fatbin", Role::Containers},
    {".hip_fat", Role::Containers},
    {"__nv_relfatbin", Role::LinkInputs},
    {"__nv_rel", Role::LinkInputs},
    {".llvm.offloading", Role::LinkInputs},
    {kpack_reference, Role::Elsewhere},
    {".eh_frame", Role::Other},
}};

Role role_of(const HostSection& section) {
  const std::string_view name =
      Bytes(section.name.value_or("").substr(0, longest_known_name)).until_nul();
  for (const auto& [known, role] : known_names) {
    if (name == known) return role;
  }
  if (name.starts_with(bundle_magic)) return Role::BundleEntry;
  if (name.starts_with(".debug") || name.starts_with(".zdebug")) return Role::Debug;
  return section.is_data ? Role::Data : Role::Other;
}

/// Owns the name that a Section points at.
struct NamedSection {
  explicit NamedSection(std::uint32_t index) : section{index} {}

  void rename(const Text& given) {
    if (given) section.name = name = *given;
  }

  Section section;
  std::string name;
};

/// It is not searched, and is noted only for its size. Neighbours become one.
void add_debug(Part& host, const Region& section) {
  Location* last = host.members.empty() ? nullptr : &host.members.back().object.location;
  if (last != nullptr && last->offset + last->size == section.origin()) {
    last->size += section.size();
    return;
  }
  section.quota().spend(sizeof(Part));
  host.members.push_back({.object = {.kind = Kind::Section,
                                     .inspection = Inspection::NotSelected,
                                     .location = section.location()}});
}

class SectionLister {
 public:
  SectionLister(Part& host, const Region& region, Discovery& discovery)
      : host_(host), region_(region), discovery_(discovery) {}

  void list(const HostSection& section, Role role) {
    const std::uint64_t start = std::clamp(section.offset, examined_, region_.size());
    const bool whole = fits(section.offset, section.size, region_.size());
    const std::uint64_t end =
        whole ? std::max(start, section.offset + section.size) : region_.size();
    examined_ = end;
    ++discovery_.examined_sections;
    if (role == Role::Data && whole && end - start < smallest_container) return;

    Location location = region_.part(start, end - start, "").location();
    const std::shared_ptr<NamedSection> label = std::make_shared<NamedSection>(section.index);
    location.section = {label, &label->section};
    const Region bytes(region_.storage(), location, region_.quota());
    Part found;
    if (!whole) {
      found.faults.push_back(
          {.message = text("the section has {} bytes at +{}, but the file has only {}",
                           section.size, section.offset, region_.size()),
           .offset = section.header_offset});
    }
    // The part is kept even if a limit stops the search of it.
    const std::optional<Fault> stop = attempt([&] { examine(found, bytes, section, role); });
    if (stop) found.faults.push_back(*stop);
    if (found.members.empty() && found.faults.empty() && found.object.limitations.empty()) return;

    Object& object = host_.members.emplace_back(std::move(found)).object;
    object.kind = Kind::Section;
    object.location = std::move(location);
    object.decoded_size = end - start;
    object.relocatable = role == Role::LinkInputs || role == Role::BundleEntry;
    label->rename(object.name = name_of(section));
    region_.quota().count_object();
    region_.quota().check_interrupt();
  }

 private:
  Text name_of(const HostSection& section) const {
    if (!section.name) return std::nullopt;
    const std::string_view name = Bytes(*section.name).until_nul();
    region_.quota().spend(name.size());
    return std::string(name);
  }

  void examine(Part& found, const Region& bytes, const HostSection& section, Role role) const {
    if (role == Role::Elsewhere) {
      found.limit(Inspection::Unsupported,
                  "code is elsewhere: this library loads its GPU code from ROCm kpack archives");
    } else if (section.is_compressed) {
      found.limit(Inspection::Unsupported,
                  "the linker compressed this section, so it was not searched");
    } else if (role == Role::BundleEntry) {
      add_bundle_entry(found, bytes, name_of(section)->substr(bundle_magic.size()));
    } else {
      search(found, bytes, role == Role::Data ? Expect::AnyData : Expect::Containers, discovery_);
    }
  }

  Part& host_;
  const Region& region_;
  Discovery& discovery_;
  std::uint64_t examined_ = 0;
};

}  // namespace

bool holds_only_containers(std::string_view name) {
  return role_of({.name = name}) <= Role::BundleEntry;
}

void list_sections(Part& self, const Region& region, std::span<const HostSection> sections,
                   std::uint64_t tables_end, Discovery& discovery) {
  std::uint64_t end = std::min(tables_end, region.size());
  std::vector<std::pair<const HostSection*, Role>> chosen;
  for (const HostSection& section : sections) {
    if (!section.name) ++discovery.unnamed_sections;
    const Role role = role_of(section);
    const bool whole = fits(section.offset, section.size, region.size());
    if (section.size == 0 && role != Role::Elsewhere) continue;
    if (role == Role::Debug && whole)
      add_debug(self, region.part(section.offset, section.size, ""));
    if (role < Role::Debug) {
      chosen.emplace_back(&section, role);
    } else if (!whole) {
      self.faults.push_back(
          {.message = text("section {} goes past the end of the file", section.index),
           .offset = section.header_offset});
    }
    if (whole || role < Role::Debug)
      end = whole ? std::max(end, section.offset + section.size) : region.size();
  }
  std::ranges::stable_sort(chosen, {}, [](const auto& each) {
    return std::tuple(each.first->offset, ~each.first->size, each.second);
  });
  SectionLister lister(self, region, discovery);
  for (const auto& [section, role] : chosen) lister.list(*section, role);
  search(self, region.from(end), Expect::AnyData, discovery);
}

}  // namespace tilework::inspect
