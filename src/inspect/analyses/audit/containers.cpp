#include "inspect/analyses/audit/containers.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "inspect/analyses/audit/vendors.h"
#include "inspect/formats/hosts/sections.h"
#include "inspect/report/places.h"
#include "inspect/report/traits.h"
#include "targets/names.h"

namespace tilework::inspect::audit {
namespace {

std::optional<Vendor> vendor_of(const Object& image) {
  using enum Kind;
  const std::string target = image.target.value_or("");
  if (std::ranges::count(std::array{Cubin, Ptx, LtoIr, TileIr}, image.kind) > 0 ||
      target.starts_with("sm_"))
    return Vendor::Nvidia;
  if (image.kind == CodeObject || target.starts_with("gfx") || target == "amdgcnspirv")
    return Vendor::Amd;
  return std::nullopt;
}

/// Where an image belongs, and what the way that it is stored there needs of a driver.
std::pair<const Object*, Need> owner_of(const Object& image, const FileReport& file,
                                        const Places& places) {
  const Object* parent = places[image.id].parent;
  const auto parent_is = [&](Kind kind) { return parent != nullptr && parent->kind == kind; };
  Need need = need_of_storage(image);
  if (parent_is(Kind::FatbinGroup)) {
    need = need_of_storage(*parent);
    parent = places[parent->id].parent;
  }
  if (parent_is(Kind::Fatbin) || parent_is(Kind::Bundle)) return {parent, need};
  if (!parent_is(Kind::OffloadBinary)) return {&image, Need()};
  // An offload binary holds one image, and those for other targets lie beside it.
  const Object* holder = places[parent->id].parent;
  return {holder != nullptr ? holder : &file.objects.front(), Need()};
}

void finish(Container& container) {
  std::unordered_map<std::string_view, std::size_t> indices;
  bool any_linked = false;
  bool any_unlinked = false;
  bool any_loadable = false;
  bool may_hide_kernels = false;
  for (Image& image : container.images) {
    for (KernelEntry& entry : image.entries) {
      const auto [found, is_new] = indices.try_emplace(*entry.name, indices.size());
      if (is_new) container.kernels.push_back({&entry, image.object});
      entry.index = found->second;
    }
    if (image.is_machine_code()) (image.is_link_input() ? any_unlinked : any_linked) = true;
    any_loadable |= !image.is_link_input();
    may_hide_kernels |= !image.listed && !image.is_link_input();
  }
  // PTX beside relocatable cubins is no more whole than they are.
  container.is_link_input = !any_loadable || (any_unlinked && !any_linked);
  may_hide_kernels |= std::ranges::none_of(container.images, &Image::listed);
  if (container.kernels.empty() && may_hide_kernels) container.kernels.emplace_back();
}

/// Gives each container its library. Bare GPU code has no host to tell its files apart, so all of
/// it in one package is one library, as is all of it outside any.
class Libraries {
 public:
  void set(Container& container, const Place& place) {
    const FileReport& file = *container.file;
    const bool is_packed = place.library != nullptr;
    const Object* holder = place.member;
    const std::string format = (holder != nullptr ? holder->format : file.format).value_or("");
    const bool is_bare = place.section == nullptr && place.library == place.path &&
                         format != "elf" && format != "pe" && format != "coff";
    Known& known = known_[{is_bare && !is_packed ? nullptr : &file,
                           is_bare ? Text() : container.packed_file, is_bare}];
    if (!known.library)
      known.library = std::make_shared<Library>(Library{file.path, container.packed_file});
    const std::string path = container.packed_file.value_or(file.path);
    if (path != known.last_path) {
      known.is_vendors = is_vendors_library(known.last_path = path);
      std::string& name = is_packed ? *known.library->member : known.library->path;
      if (name != path) name = common_folder(name, path) + '*';
    }
    container.library = known.library;
    container.is_vendors = known.is_vendors;
    container.is_registered =
        place.section != nullptr && holds_only_containers(place.section->name.value_or(""));
  }

 private:
  struct Known {
    std::shared_ptr<Library> library;
    std::string last_path;
    bool is_vendors = false;
  };
  std::map<std::tuple<const FileReport*, Text, bool>, Known> known_;
};

void mark_companions(std::vector<Container>& all) {
  const auto stem_of = [](const Container& container) {
    const std::string path = nested_path(container.file->path, container.member.value_or(""));
    return path.substr(0, path.rfind('.'));
  };
  const auto is_file_of = [](const Container& container, Kind kind) {
    return container.object->kind == kind && !container.object->location.section;
  };
  std::unordered_map<std::string, const Container*> cubins;
  for (const Container& container : all) {
    if (is_file_of(container, Kind::Cubin)) cubins.emplace(stem_of(container), &container);
  }
  for (Container& container : all) {
    const auto cubin =
        is_file_of(container, Kind::Ptx) ? cubins.find(stem_of(container)) : cubins.end();
    if (cubin == cubins.end()) continue;
    const std::vector<KernelEntry>& compiled = cubin->second->images.front().entries;
    std::unordered_set<std::string_view> names;
    for (const KernelEntry& entry : compiled) names.insert(*entry.name);
    if (compiled.empty() ||
        !std::ranges::all_of(container.images.front().entries,
                             [&](const KernelEntry& entry) { return names.contains(*entry.name); }))
      continue;
    container.companion = compiled.front().facts->launch_shared_bytes
                              ? Container::Companion::Unused
                              : Container::Companion::Fallback;
  }
}

void add_containers(const FileReport& file, KernelTable::ByObject entries, Libraries& libraries,
                    std::vector<Container>& all) {
  const Places places(file);
  std::unordered_set<std::string_view> damaged;
  for (const Problem& problem : file.errors) {
    if (problem.object_id) damaged.insert(*problem.object_id);
  }
  for (const Kernel& kernel : file.kernels) {
    if (kernel.entry) entries[kernel.object_id].push_back(KernelEntry::of(kernel));
  }
  // Indices into `all`, for each vendor and for none.
  std::array<std::unordered_map<const Object*, std::size_t>, 3> known;
  for (const Object& object : file.objects) {
    if (!holds_gpu_code(object) || is_for_another_vendor(object)) continue;
    const auto [owner, storage] = owner_of(object, file, places);
    const std::optional<Vendor> vendor = vendor_of(object);
    const auto [index, is_new] =
        known[vendor ? static_cast<std::size_t>(*vendor) : 2].try_emplace(owner, all.size());
    if (is_new) {
      const Place place = places[object.id];
      all.push_back({&file, owner, place.member_path(),
                     place.library != nullptr ? Text(*place.library) : Text(), vendor});
      libraries.set(all.back(), place);
    }
    const bool was_read =
        object.inspection == Inspection::Complete || object.inspection == Inspection::Partial;
    all[index->second].images.push_back({&object, std::move(entries[object.id]),
                                         was_read && !damaged.contains(object.id),
                                         std::max(need_of_image(object), storage)});
  }
}

}  // namespace

bool Container::has_one_architecture() const {
  return std::ranges::all_of(images, [&](const Image& image) {
    const Text& target = image.object->target;
    return target && targets::base_of(*target) == targets::base_of(*images.front().object->target);
  });
}

bool is_for_another_vendor(const Object& object) {
  const std::string_view id = object.bundle_id ? *object.bundle_id : std::string_view();
  return holds_gpu_code(object) && !vendor_of(object) &&
         id.find("-spir") != std::string_view::npos && id.find("-amd-") == std::string_view::npos;
}

std::vector<Container> containers_of(std::span<const FileReport> files, KernelTable* table) {
  std::vector<Container> all;
  Libraries libraries;
  for (std::size_t i = 0; i < files.size(); ++i)
    add_containers(files[i], table != nullptr ? table->take(i) : KernelTable::ByObject(), libraries,
                   all);
  mark_companions(all);
  std::ranges::for_each(all, finish);
  return all;
}

Finding finding_in(const Container& container, KernelInImage kernel, Check check) {
  Finding finding{.check = check,
                  .path = container.file->path,
                  .member = container.member,
                  .object_id = container.object->id};
  if (kernel.entry != nullptr) {
    finding.kernel_id = kernel.entry->id_in(*kernel.image);
    finding.name = *kernel.entry->name;
  }
  return finding;
}

}  // namespace tilework::inspect::audit
