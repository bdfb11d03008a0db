#include "inspect/report/places.h"

#include <algorithm>

#include "inspect/report/traits.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

/// A saved report need not give a member's format, and then only its name tells.
bool is_static_library(const Object& holder) {
  const std::string name = holder.name.value_or("");
  return holder.format ? holder.format == "ar" : !name.ends_with(".whl") && !name.ends_with(".zip");
}

}  // namespace

Places::Places(const FileReport& file) : is_static_library_(file.format == "ar") {
  by_id_.reserve(file.objects.size());
  for (const Object& object : file.objects) by_id_.try_emplace(object.id, &object, add(object));
}

Place Places::add(const Object& object) {
  Place place;
  const auto parent = object.parent_id ? by_id_.find(*object.parent_id) : by_id_.end();
  if (parent != by_id_.end()) {
    place = parent->second.second;
    place.parent = parent->second.first;
  }
  if (object.kind == Kind::Section) place.section = &object;
  if (object.kind == Kind::Member) {
    // A layer's files are named as they are in the image.
    const bool is_in_layer = place.parent != nullptr && place.parent->format == layer_format;
    const std::string* outer = is_in_layer ? place.outer_path : place.path;
    place.member = &object;
    place.outer_path = outer;
    place.path = &paths_.emplace_back(
        nested_path(outer != nullptr ? *outer : "", object.name.value_or(object.id)));
    if (!(place.parent != nullptr ? is_static_library(*place.parent) : is_static_library_))
      place.library = place.path;
  }
  return place;
}

Place Places::operator[](std::string_view id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second.second : Place();
}

std::string nested_path(std::string_view outer, std::string_view name) {
  return outer.empty() ? std::string(name) : text("{}({})", outer, name);
}

std::string common_folder(std::string_view left, std::string_view right) {
  const std::string_view same(left.begin(), std::ranges::mismatch(left, right).in1);
  return std::string(same.substr(0, same.rfind('/') + 1));
}

std::string path_within(std::string_view folder, std::string_view path) {
  if (folder.empty() || !path.starts_with(folder) || path == folder) return std::string(path);
  path.remove_prefix(folder.size());
  return std::string(path.substr(path.starts_with('/') ? 1 : 0));
}

}  // namespace tilework::inspect
