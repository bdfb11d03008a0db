// Container images, as OCI and `docker save` lay them out: which files are layers, and which files
// of a layer are deleted or replaced by a later one.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "inspect/formats/hosts/tar.h"
#include "support/unicode.h"

namespace tilework::inspect {

inline constexpr std::uint64_t longest_manifest = std::uint64_t{4} << 20;

/// A layer must be read after those above it.
class Layer {
 public:
  /// Gives the text of a file in the layout, if there is one of that name.
  using Files = std::function<Text(const std::string& name)>;

  /// The layers of every image in the layout, from the top down. Empty if this is no layout.
  static std::vector<Layer> all_in(const Files& files);
  /// Whether a layout may have a file or folder of this name.
  static bool is_layout_name(std::string_view name);

  const std::string& name() const { return name_; }
  std::string missing() const { return text("the image lacks its layer {}", excerpt_of(name_)); }
  /// Takes each entry of this layer.
  void add(const ArchiveEntry& entry) const;
  /// Whether the file is gone from every image that has this layer.
  bool hides(const std::string& path) const;

 private:
  /// The highest layers, from 1, that replace a path and that empty a folder.
  struct Mark {
    std::size_t replaced = 0, emptied = 0;
  };
  using Marks = std::unordered_map<std::string, Mark>;
  struct Use {
    std::shared_ptr<Marks> image;
    std::size_t height;
  };

  std::string name_;
  std::vector<Use> uses_;
};

}  // namespace tilework::inspect
