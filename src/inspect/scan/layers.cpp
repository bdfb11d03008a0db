#include "inspect/scan/layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/hash.h"
#include "support/json_file.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view whiteout = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";
constexpr std::size_t most_layers = 10'000;

/// Each image's layers, from the bottom up.
using Stacks = std::vector<std::vector<std::string>>;

/// Null if there is no such file, or it is not JSON.
nlohmann::json json_in(const Layer::Files& files, const std::string& name) {
  const Text content = files(name);
  return content ? nlohmann::json::parse(*content, nullptr, false) : nlohmann::json();
}

/// Empty unless the value is an object that has such a list.
std::span<const nlohmann::json> list_in(const nlohmann::json& value, const char* key) {
  if (!value.contains(key) || !value[key].is_array()) return {};
  return value[key].get_ref<const nlohmann::json::array_t&>();
}

/// A digest is such as sha256:1f0c.
std::string blob_of(const nlohmann::json& descriptor) {
  if (!descriptor.contains("digest") || !descriptor["digest"].is_string()) return "";
  std::string digest = descriptor["digest"].get<std::string>();
  if (digest.find_first_of("/.") != std::string::npos) return "";
  std::ranges::replace(digest, ':', '/');
  return "blobs/" + digest;
}

/// An index may name other indices, and manifests of platforms that were not saved.
Stacks oci_stacks(const Layer::Files& files) {
  Stacks stacks;
  std::set<std::string> seen;
  for (std::vector<std::string> waiting{"index.json"}; !waiting.empty();) {
    const nlohmann::json document = json_in(files, waiting.back());
    waiting.pop_back();
    for (const nlohmann::json& manifest : list_in(document, "manifests")) {
      if (seen.insert(blob_of(manifest)).second) waiting.push_back(blob_of(manifest));
    }
    std::ranges::transform(list_in(document, "layers"), std::back_inserter(stacks.emplace_back()),
                           blob_of);
  }
  return stacks;
}

Stacks docker_stacks(const Layer::Files& files) {
  Stacks stacks;
  const nlohmann::json images = json_in(files, "manifest.json");
  if (!images.is_array()) return stacks;
  for (const nlohmann::json& image : images) {
    if (!image.contains("Config")) continue;
    std::vector<std::string>& stack = stacks.emplace_back();
    for (const nlohmann::json& layer : list_in(image, "Layers")) {
      if (layer.is_string()) stack.push_back(layer.get<std::string>());
    }
  }
  return stacks;
}

}  // namespace

std::vector<Layer> Layer::all_in(const Files& files) {
  std::map<std::string, Layer> by_name;
  std::size_t count = 0;
  for (const std::vector<std::string>& stack :
       files("oci-layout") ? oci_stacks(files) : docker_stacks(files)) {
    count += stack.size();
    if (count > most_layers)
      throw LimitReached(text("the images have more than the limit of {} layers", most_layers));
    const auto marks = std::make_shared<Marks>();
    for (std::size_t i = 0; i < stack.size(); ++i) {
      by_name[stack[i]].name_ = stack[i];
      by_name[stack[i]].uses_.push_back({marks, i + 1});
    }
  }
  std::vector<Layer> layers;
  layers.reserve(by_name.size());
  for (auto& [name, layer] : by_name) layers.push_back(std::move(layer));
  std::ranges::stable_sort(layers, std::greater(), [](const Layer& layer) {
    return std::ranges::max(layer.uses_, {}, &Use::height).height;
  });
  return layers;
}

bool Layer::is_layout_name(std::string_view name) {
  std::string_view first = name.substr(0, name.find('/'));
  if (first.starts_with("sha256:")) first.remove_prefix(first.find(':') + 1);
  const std::size_t digits = std::min(first.find_first_not_of("0123456789abcdef"), first.size());
  return digits == sha256_hex_size ||
         std::ranges::count(
             std::array<std::string_view, 7>{"", ".", "blobs", "index.json", "manifest.json",
                                             "oci-layout", "repositories"},
             first) > 0;
}

void Layer::add(const ArchiveEntry& entry) const {
  const std::size_t start = entry.name.rfind('/') + 1;
  const std::string base = entry.name.substr(start);
  for (const auto& [image, height] : uses_) {
    if (height == 1) continue;
    const bool is_opaque = base == opaque_whiteout;
    std::string path = entry.name;
    if (is_opaque) {
      path.resize(start - (start > 0 ? 1 : 0));
    } else if (base.starts_with(whiteout)) {
      path.erase(start, whiteout.size());
    }
    Mark& mark = (*image)[path];
    if (!is_opaque) mark.replaced = std::max(mark.replaced, height);
    if (entry.type != ArchiveEntry::Type::Folder || base.starts_with(whiteout))
      mark.emptied = std::max(mark.emptied, height);
  }
}

bool Layer::hides(const std::string& path) const {
  return std::ranges::all_of(uses_, [&](const Use& use) {
    const auto is_above = [&](std::size_t length, std::size_t Mark::* field) {
      const auto found = use.image->find(path.substr(0, length));
      return found != use.image->end() && found->second.*field > use.height;
    };
    for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
      if (is_above(end, &Mark::emptied)) return true;
    }
    return is_above(path.size(), &Mark::replaced);
  });
}

}  // namespace tilework::inspect
