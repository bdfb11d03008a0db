#include "inspect/analyses/prune/choice.h"

#include <algorithm>

#include "inspect/analyses/audit/variants.h"
#include "inspect/report/messages.h"
#include "inspect/scan/discovery.h"

namespace tilework::inspect::pruning {
namespace {

using audit::Container;
using audit::Image;

/// The images that the machine needs. Besides its choice, that is the closest of each form that
/// is put to another use: Tile IR with kernels of its own, and IR for a link that is yet to come.
std::vector<const Image*> needed_images(const Container& container, const Machine& machine) {
  std::vector<const Image*> needed;
  std::vector<bool> has_image(container.kernels.size());
  for (const Image& image : container.images) {
    if (!is_chosen(image, container, machine)) continue;
    needed.push_back(&image);
    for (const audit::KernelEntry& entry : image.entries) has_image[entry.index] = true;
  }
  if (container.vendor != machine.card.vendor) return needed;
  const bool is_loaded = !needed.empty() && container.is_registered && !container.is_link_input;
  for (const Kind kind : {Kind::TileIr, Kind::LtoIr, Kind::Bitcode}) {
    std::optional<audit::Fit> best;
    for (const Image& image : container.images) {
      if (image.object->kind == kind)
        best = std::max(best, audit::fit(*image.object, machine.card));
    }
    for (const Image& image : container.images) {
      if (image.object->kind != kind || !best || audit::fit(*image.object, machine.card) != best)
        continue;
      const bool adds =
          kind != Kind::TileIr
              ? !is_loaded
              : !image.listed || std::ranges::any_of(image.entries, [&](const auto& entry) {
                  return !has_image[entry.index];
                });
      if (adds && std::ranges::count(needed, &image) == 0) needed.push_back(&image);
    }
  }
  return needed;
}

}  // namespace

Binary::Binary(std::shared_ptr<const Storage> storage, std::span<const Machine> machines,
               const Options& options)
    : storage_(std::move(storage)), served_(machines.size()) {
  Options reading = options;
  reading.kernels = reading.hash = true;
  audit::KernelTable kernels;
  const Visitor visitor{
      .kernels = [&](std::vector<Kernel>&& some) { kernels.add(0, std::move(some)); }};
  read_storage(report_, storage_, {reading, Selector({}), visitor});
  stop_if_interrupted(options);
  places_.emplace(report_);
  for (const Object& object : report_.objects)
    children_[object.parent_id ? *object.parent_id : std::string_view()].push_back(&object);

  const std::vector<Container> containers = audit::containers_of({&report_, 1}, &kernels);
  for (const Container& container : containers) {
    for (const Image& image : container.images) {
      // What is for no known target may be for any.
      const Object& object = *image.object;
      if (container.vendor && object.kind != Kind::Unknown &&
          object.target_consistency != Consistency::Conflict &&
          (object.target || object.kind == Kind::TileIr))
        unwanted_.insert(&object);
    }
  }
  std::map<const Container*, std::string> loads;
  for (std::size_t i = 0; i < machines.size(); ++i) choose(containers, machines[i], i, loads);
  for (const Machine& machine : machines) {
    lacking_.push_back(std::ranges::count_if(
        audit::load_all(containers, machine), [](const audit::KernelOnCard& kernel) {
          return !kernel.is_optional && kernel.result.cause.value_or(audit::Cause::CannotLaunch) !=
                                            audit::Cause::CannotLaunch;
        }));
  }
  for (auto& [container, digests] : loads)
    loads_.emplace_back(container->object, std::move(digests));
}

std::span<const Object* const> Binary::children(const Object* parent) const {
  const auto found = children_.find(parent != nullptr ? parent->id : std::string_view());
  return found != children_.end() ? found->second : std::span<const Object* const>();
}

void Binary::choose(std::span<const Container> containers, const Machine& machine,
                    std::size_t index, std::map<const Container*, std::string>& loads) {
  const auto is_leftover = [&](const Container& container) {
    const Object* section = places()[container.object->id].section;
    return section != nullptr &&
           is_left_by_linker(*section, children(places()[section->id].parent));
  };
  // A driver falls back on the link inputs if the linked code has nothing for its card.
  std::unordered_set<std::string_view> linked;
  std::vector<std::pair<const Container*, const Image*>> inputs;
  const auto keep = [&](const Container& container, const Image& image) {
    unwanted_.erase(image.object);
    served_[index] = true;
    loads[&container] += text("{}:{}:{} ", index, image.object->sha256.value_or(""),
                              image.object->decoded_size.value_or(0));
  };
  for (const Container& container : containers) {
    const bool is_input = is_leftover(container);
    for (const Image* image : needed_images(container, machine)) {
      is_input ? void(inputs.emplace_back(&container, image)) : keep(container, *image);
      for (const audit::KernelEntry& entry : image->entries) {
        if (!is_input) linked.insert(*entry.name);
      }
    }
  }
  // The linker drops kernels that nothing launches, so only one that it kept for some card counts.
  std::unordered_set<std::string_view> lacking;
  for (const Container& container : containers) {
    if (inputs.empty() || is_leftover(container)) continue;
    for (const audit::KernelInImage& kernel : container.kernels) {
      if (kernel.entry != nullptr && !linked.contains(*kernel.entry->name))
        lacking.insert(*kernel.entry->name);
    }
  }
  const bool falls_back = linked.empty() || std::ranges::any_of(inputs, [&](const auto& input) {
                            return std::ranges::any_of(
                                input.second->entries,
                                [&](const auto& entry) { return lacking.contains(*entry.name); });
                          });
  for (const auto& [container, image] : inputs) {
    if (falls_back) keep(*container, *image);
  }
}

}  // namespace tilework::inspect::pruning
