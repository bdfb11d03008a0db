#include "tilework/choices.h"

#include <algorithm>

#include "backends/cpu/levels.h"
#include "backends/cuda/target.h"
#include "graph/op_table.h"
#include "inspect/render/columns.h"
#include "tilework/audit.h"
#include "tilework/size.h"

namespace tilework {
namespace {

template <typename Enum>
std::vector<std::string> words_for(Enum first, Enum last) {
  std::vector<std::string> words;
  for (auto each = static_cast<int>(first); each <= static_cast<int>(last); ++each)
    words.emplace_back(to_string(static_cast<Enum>(each)));
  return words;
}

std::vector<std::string> field_names() {
  using inspect::View;
  std::vector<std::string> names;
  for (const View view : {View::Kernels, View::Objects, View::Summary}) {
    for (const inspect::Column& column : inspect::columns_of(view)) {
      if (std::ranges::find(names, column.name) == names.end()) names.emplace_back(column.name);
    }
  }
  return names;
}

}  // namespace

const Choices& choices() {
  using inspect::audit::Gap;
  static const Choices all{
      .cpu_features = cpu::level_names(),
      .gpu_archs = cuda::architecture_names(),
      .bytecode_versions = words_for(ir::oldest_version, ir::newest_version),
      .tosa_features = graph::feature_names(~graph::Features{0}),
      .payload_kinds = words_for(inspect::Kind::Cubin, inspect::Kind::Unknown),
      .fields = field_names(),
      .groupings = words_for(inspect::Grouping::File, inspect::Grouping::Library),
      .gaps = words_for(Gap::Damage, Gap::Unmatched)};
  return all;
}

}  // namespace tilework
