#include "inspect/analyses/audit/linkage.h"

#include <algorithm>

#include "targets/names.h"

namespace tilework::inspect::audit {
namespace {

bool has_functions(const Image& image) { return image.object->function_count > 0U; }

std::string_view architecture_of(const Image& image) {
  return image.object->target ? targets::base_of(*image.object->target) : std::string_view();
}

/// The functions that ptxas puts inside a kernel's section are in its count and in its frame. AMD
/// states no frame, so there any scratch may be a callee's.
bool has_stack_for_callees(const Kernel& kernel) {
  if (kernel.dynamic_stack.value_or(false) || !kernel.private_bytes) return true;
  return *kernel.private_bytes > kernel.frame_bytes.value_or(0);
}

bool can_link_for(const Image& input, const Kernel& linked) {
  return linked.target &&
         (architecture_of(input) == targets::base_of(*linked.target) ||
          std::ranges::any_of(targets::cards_for(*linked.target), [&](const Card& card) {
            return fit(*input.object, card).has_value();
          }));
}

}  // namespace

Linkage::Linkage(std::span<const Container> containers) {
  std::unordered_set<std::string_view> unlinked_names;
  std::unordered_set<std::string_view> offer_functions;  // Architectures.
  for (const Container& container : containers) {
    for (const Image& image : container.images) {
      if (!image.is_link_input() && !container.is_link_input) continue;
      if (image.is_machine_code() && has_functions(image))
        offer_functions.insert(architecture_of(image));
      for (const KernelEntry& entry : image.entries) unlinked_names.insert(*entry.name);
    }
  }
  for (const Container& container : containers) {
    for (const Image& image : container.images) {
      if (!image.is_machine_code()) continue;
      // Until it is linked, a kernel may call into any other link input.
      const bool may_call = image.is_link_input() ? offer_functions.contains(architecture_of(image))
                                                  : has_functions(image);
      if (may_call) with_callees_.insert(&image);
      for (const KernelEntry& entry : image.entries) {
        if (!image.is_link_input() && unlinked_names.contains(*entry.name))
          linked_.emplace(*entry.name, Linked{&container, entry.facts});
      }
    }
  }
}

bool Linkage::callees_may_spill(const Image& image, const Kernel& kernel) const {
  return with_callees_.contains(&image) && has_stack_for_callees(kernel);
}

bool Linkage::is_superseded(const Container& container, const Image& image,
                            const Kernel& kernel) const {
  if (!container.is_link_input) return false;
  const auto [first, last] = linked_.equal_range(kernel.name);
  return std::any_of(first, last, [&](const auto& entry) {
    const auto& [place, linked] = entry.second;
    // A static library has the linked code in another member. Linking changes neither figure.
    const bool is_same_code =
        linked->spills == kernel.spills && linked->frame_bytes == kernel.frame_bytes;
    return place->file == container.file && place->packed_file == container.packed_file &&
           (place->member == container.member || is_same_code) && can_link_for(image, *linked);
  });
}

}  // namespace tilework::inspect::audit
