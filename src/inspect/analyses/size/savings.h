// What dropping a target, or the spare copies of a kernel, would save.
#pragma once

#include "inspect/analyses/size/pieces.h"

namespace tilework::inspect {

/// One stored kernel.
struct Copy {
  auto identity() const { return std::tuple(stable_name, target, kind, relocatable); }

  std::uint32_t name, target;
  Kind kind;
  bool relocatable;
  std::optional<std::uint64_t> fingerprint;
  std::size_t file;
  std::string id;
  std::uint32_t first_piece = 0, piece_count = 0;
  std::uint32_t stable_name =
      0;  ///< The same in each translation unit, even with internal linkage.
};

/// In the order of their names.
std::vector<TargetSaving> find_target_savings(std::span<const FileReport> files, Pieces& pieces);

/// The largest saving first. This sorts the copies, and sets their stable names.
std::vector<Duplicate> find_duplicates(std::vector<Copy>& copies, const Pieces& pieces);

/// Among the first copies of each name, the largest saving first.
std::vector<EqualCode> find_equal_code(std::span<const Copy> copies, const Pieces& pieces);
Leftovers find_leftovers(const Pieces& pieces);

}  // namespace tilework::inspect
