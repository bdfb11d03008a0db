#include "inspect/analyses/audit/kernel_table.h"

#include <utility>
#include "inspect/analyses/matching.h"
#include "support/numbers.h"
#include "support/text.h"

namespace tilework::inspect::audit {

std::string KernelEntry::id_in(const Object& image) const {
  return ordinal == 0 ? facts->id : text("{}#{}", image.id, ordinal);
}

Kernel KernelEntry::whole_in(const Object& image) const {
  Kernel kernel = *facts;
  kernel.id = id_in(image);
  kernel.object_id = image.id;
  kernel.name = *name;
  kernel.code_bytes = code_bytes;
  return kernel;
}

void KernelTable::add(std::size_t file, std::vector<Kernel>&& kernels) {
  std::vector<KernelEntry>& entries = files_[file][kernels.front().object_id];
  entries.reserve(kernels.size());
  for (Kernel& kernel : kernels) {
    if (!kernel.entry) continue;
    KernelEntry& entry = entries.emplace_back(
        KernelEntry{.name = &*names_.insert(kernel.name).first,
                    .code_bytes = std::exchange(kernel.code_bytes, std::nullopt),
                    .ordinal = *parse_number<std::uint32_t>(
                        std::string_view(kernel.id).substr(kernel.id.find('#') + 1))});
    kernel.parameters = {};
    kernel.parameter_count = kernel.parameter_bytes = kernel.constant_bytes = std::nullopt;
    kernel.registers.virtual_counts.reset();
    const auto [place, is_new] = facts_.try_emplace(
        text("{}{:d}{}\n{}\n{}", to_string(kernel.representation), kernel.relocatable,
             kernel.target.value_or(""), join(kernel.limitations, "\n"), figures_of(kernel)));
    if (is_new) {
      kernel.name.clear();
      kernel.symbol.reset();
      kernel.location = {};
      kernel.sources.clear();
      place->second = kernel;  // A copy has no spare capacity.
    }
    entry.facts = &place->second;
  }
}

}  // namespace tilework::inspect::audit
