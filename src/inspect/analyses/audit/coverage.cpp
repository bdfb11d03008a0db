#include "inspect/analyses/audit/coverage.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/formats/amd/kpack.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "inspect/report/places.h"

namespace tilework::inspect::audit {
namespace {

/// Why the object may hold code that an audit has not seen. Damage is told of apart.
Text why_unread(const Object& object) {
  // These are never opened, and each check says what that means for it.
  if (is_for_another_vendor(object) || object.kind == Kind::LtoIr || object.kind == Kind::Bitcode ||
      object.kind == Kind::Host || (object.kind == Kind::SpirV && object.target == "amdgcnspirv"))
    return std::nullopt;
  std::string reason =
      text("{}: {}", to_string(object.kind),
           object.limitations.empty() ? "it was not opened" : object.limitations.back());
  switch (object.inspection) {
    case Inspection::Malformed:
    case Inspection::Capacity: return std::nullopt;
    case Inspection::Opaque:
    case Inspection::Unsupported:
    case Inspection::NotSelected: return reason;
    case Inspection::Inventory: return is_payload(object.kind) ? Text(reason) : std::nullopt;
    case Inspection::Partial:
    case Inspection::Complete: break;
  }
  if (!is_payload(object.kind))
    return object.inspection == Inspection::Partial ? Text(reason) : std::nullopt;
  if (object.target_consistency == Consistency::Conflict) return reason;
  if (object.target || object.kind == Kind::TileIr) return std::nullopt;
  return text("{}: its target is not known", to_string(object.kind));
}

/// Such as librocblas, for lib/librocblas.so.5#0.
std::string library_stem(std::string_view path) {
  path.remove_prefix(path.find_last_of("/(") + 1);
  return std::string(path.substr(0, path.find_first_of(".#)")));
}

/// The libraries whose code is in a kpack archive among the files.
std::set<std::string> split_libraries(std::span<const FileReport> files) {
  std::set<std::string> stems;
  for (const FileReport& file : files) {
    const Object* kpack = nullptr;
    for (const Object& object : file.objects) {
      if (object.kind == Kind::Kpack) kpack = &object;
      if (kpack != nullptr && object.parent_id == kpack->id)
        stems.insert(library_stem(object.name.value_or("")));
    }
  }
  return stems;
}

bool check_file(const FileReport& file, const std::set<std::string>& split, std::string_view prefix,
                Auditor& auditor) {
  const Places places(file);
  bool found = false;
  const auto add = [&](Gap gap, std::string_view message, const Text& id) {
    const Status status = auditor.add({.gap = gap,
                                       .message = text("{}{}", prefix, message),
                                       .path = file.path,
                                       .member = id ? places[*id].member_path() : std::nullopt,
                                       .object_id = id});
    found |= status != Status::Waived;
  };
  for (const Object& object : file.objects) {
    if (object.kind == Kind::Section && object.name == kpack_reference &&
        split.contains(library_stem(places[object.id].member_path().value_or(file.path))))
      continue;
    if (const Text why = why_unread(object)) add(Gap::Unread, *why, object.id);
  }
  for (const Problem& problem : file.errors) {
    const std::string at = problem.file_offset ? text(" (at byte {})", *problem.file_offset) : "";
    add(Gap::Damage, problem.message + at, problem.object_id);
  }
  for (const std::string& line : own_limitations(file)) add(Gap::Unread, line, std::nullopt);
  return found;
}

/// The best that a file holds, from least to most.
enum class Holds : std::uint8_t { Nothing, NoKernels, LinkInputs, OtherVendor, Kernels };

Holds holdings_of(const Container& container, std::span<const Vendor> vendors) {
  if (container.kernels.empty()) return Holds::NoKernels;
  if (vendors.empty()) return Holds::Kernels;
  if (container.is_link_input) return Holds::LinkInputs;
  if (!container.vendor) return Holds::Kernels;  // It is reported as unread.

  return std::ranges::count(vendors, *container.vendor) > 0 ? Holds::Kernels : Holds::OtherVendor;
}

/// Containers that are judged together.
struct Holding {
  Holds best = Holds::Nothing;
  std::set<Vendor> unlinked;  ///< Of the vendors that are asked about.

  void add(const Container& container, std::span<const Vendor> vendors) {
    const Holds holds = holdings_of(container, vendors);
    best = std::max(best, holds);
    if (holds == Holds::LinkInputs && std::ranges::count(vendors, container.vendor) > 0)
      unlinked.insert(*container.vendor);
  }
};

Finding lack_of(Holds holds, std::span<const Vendor> vendors) {
  if (holds == Holds::LinkInputs) {
    return {.gap = Gap::LinkInput,
            .message = "there are only inputs to a linker, which no driver loads as they are"};
  }
  if (holds == Holds::OtherVendor) {
    return {.gap = Gap::NoCode,
            .message = text("there are no kernels for {}'s cards, and no other is asked about",
                            to_string(vendors.front()))};
  }
  return {
      .gap = Gap::NoCode,
      .message = holds == Holds::Nothing ? "there is no GPU code" : "the GPU code has no kernels"};
}

/// For the files of one source, and their containers.
std::set<Vendor> check_source(const Text& path, std::span<const FileReport> files,
                              std::span<const Container> containers,
                              std::span<const Vendor> vendors, Auditor& auditor) {
  std::set<Vendor> unlinked;
  const auto report = [&](const Holding& holding, Holds holds, Text file, Text member) {
    Finding finding = lack_of(holds, vendors);
    finding.path = std::move(file);
    finding.member = std::move(member);
    if (auditor.add(std::move(finding)) != Status::Waived)
      unlinked.insert(holding.unlinked.begin(), holding.unlinked.end());
  };
  Holding whole;
  // A loose object file in a folder is a step of a build, and not something that is shipped.
  std::map<std::pair<const FileReport*, Text>, Holding> shipped;
  for (const Container& container : containers) {
    whole.add(container, vendors);
    // The vendors ship their device libraries for users to link.
    if ((container.packed_file || container.file->format == "ar") && !container.is_vendors)
      shipped[{container.file, container.packed_file}].add(container, vendors);
  }
  if (whole.best != Holds::Kernels) {
    const bool is_named = files.size() == 1 && !files.front().from_folder;
    // What could not be searched is a finding already, and may well be code.
    if (!is_named || whole.best != Holds::Nothing || files.front().coverage == Coverage::Complete ||
        std::ranges::any_of(files.front().objects, is_for_another_vendor))
      report(whole, whole.best, is_named ? files.front().path : path, std::nullopt);
    return unlinked;
  }
  for (const auto& [place, holding] : shipped) {
    if (holding.best != Holds::Kernels && !holding.unlinked.empty())
      report(holding, Holds::LinkInputs, place.first->path, place.second);
  }
  return unlinked;
}

}  // namespace

bool check_reading(std::span<const FileReport> files, std::string_view prefix, Auditor& auditor) {
  bool found = false;
  const std::set<std::string> split = split_libraries(files);
  for (const FileReport& file : files) found |= check_file(file, split, prefix, auditor);
  return found;
}

std::set<Vendor> check_presence(const Build& build, std::span<const Source> sources,
                                std::span<const Vendor> vendors, Auditor& auditor) {
  std::set<Vendor> unlinked;
  std::span files = build.files;
  std::span containers = build.containers;
  for (const Source& source : sources) {
    const auto end =
        std::ranges::lower_bound(containers, files.data() + source.files, {}, &Container::file);
    unlinked.merge(check_source(source.path, files.first(source.files), {containers.begin(), end},
                                vendors, auditor));
    files = files.subspan(source.files);
    containers = {end, containers.end()};
  }
  return unlinked;
}

}  // namespace tilework::inspect::audit
