// Kernels as an audit keeps them. An installation has a million, but few distinct names and
// figures.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "tilework/report.h"

namespace tilework::inspect::audit {

struct KernelEntry {
  static KernelEntry of(const Kernel& kernel) { return {&kernel, &kernel.name, kernel.code_bytes}; }

  std::string id_in(const Object& image) const;
  /// With its name, id and size put back.
  Kernel whole_in(const Object& image) const;

  /// The kernel itself if `ordinal` is 0. Otherwise its figures, which others may share.
  const Kernel* facts = nullptr;
  const std::string* name = nullptr;
  Count code_bytes;
  std::uint32_t ordinal = 0;
  std::uint32_t index = 0;  ///< Among its container's kernels.
};

class KernelTable {
 public:
  using ByObject = std::unordered_map<std::string, std::vector<KernelEntry>>;

  /// Takes the kernels of one payload, as they are read.
  void add(std::size_t file, std::vector<Kernel>&& kernels);
  /// The entries point into this, which must outlive them.
  ByObject take(std::size_t file) { return std::move(files_[file]); }

 private:
  std::unordered_map<std::size_t, ByObject> files_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, Kernel> facts_;
};

}  // namespace tilework::inspect::audit
