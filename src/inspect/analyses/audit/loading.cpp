#include "inspect/analyses/audit/loading.h"

#include <algorithm>

#include "inspect/report/messages.h"
#include "inspect/report/occupancy/occupancy.h"
#include "inspect/report/order.h"

namespace tilework::inspect::audit {
namespace {

constexpr std::size_t most_images_named = 16;

struct Candidate {
  const Image* image;
  Fit fit;
  Need need;
  bool too_new;

  auto rank() const { return std::pair(!too_new, fit); }
};

/// Such as "sm_90" for machine code, and "ptx sm_90".
std::string label_of(const Image& image) {
  const std::string target = excerpt_of(image.object->target.value_or("?"));
  return image.is_machine_code() ? target : text("{} {}", to_string(image.object->kind), target);
}

std::string no_image(const Container& container, const Card& card) {
  std::vector<std::string> labels;
  for (const Image& image : container.images) {
    if (!image.is_link_input()) labels.push_back(label_of(image));
  }
  std::ranges::sort(labels, [](const std::string& left, const std::string& right) {
    const bool left_is_ir = left.find(' ') != std::string::npos;
    const bool right_is_ir = right.find(' ') != std::string::npos;
    return left_is_ir == right_is_ir ? natural_less(left, right) : right_is_ir;
  });
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  if (labels.size() > most_images_named) {
    labels.resize(most_images_named);
    labels.back() = "...";
  }
  return text("no kernel image is available for {}: the container has {}", card.target,
              join(labels, ", "));
}

std::vector<Candidate> candidates_in(const Container& container, const Machine& machine) {
  std::optional<Driver> newest = machine.driver;
  if (!newest && machine.card.last_driver) newest = Driver{*machine.card.last_driver};
  std::vector<Candidate> candidates;
  for (const Image& image : container.images) {
    const std::optional<Fit> closeness = fit(*image.object, machine.card);
    if (!closeness || (image.is_link_input() && !container.is_link_input)) continue;
    Need need = image.need;
    if (image.object->kind == Kind::TileIr) need = std::max(need, need_for_tile_ir(machine.card));
    const bool too_new = newest && newest->is_too_old_for(need);
    candidates.push_back({&image, *closeness, std::move(need), too_new});
  }
  return candidates;
}

LoadResult fate_in(const Candidate& chosen, const Machine& machine) {
  if (!chosen.fit.native && machine.require_native) {
    return {.why = text("there is no native image, so the driver must compile {}",
                        label_of(*chosen.image))};
  }
  // Some driver loads any cubin, but it cannot be said of every version of PTX that one does.
  if (!chosen.need.release && (machine.driver || !chosen.fit.native))
    return {Runs::Unknown, Check::Driver, "no driver is known for " + chosen.need.because};
  if (machine.driver && chosen.need.release > machine.driver->release) {
    return {Runs::Unknown, Check::Driver,
            text("{} needs {}, and the driver's release is not known", chosen.need.because,
                 need_text(chosen.need))};
  }
  return {chosen.fit.native ? Runs::Native : Runs::Jit};
}

LoadResult too_new(const Need& need, const Machine& machine) {
  const std::string but = machine.driver ? "" : ", which does not support the card";
  return {Runs::No, Check::Driver, text("{} needs {}{}", need.because, need_text(need), but)};
}

/// What becomes of a kernel that is in none of the images that the driver could load.
LoadResult fate_of_the_rest(const Container& container, std::span<const Candidate> chosen,
                            const Machine& machine) {
  if (chosen.empty()) return {.why = no_image(container, machine.card), .cause = Cause::NoVersion};
  for (const Candidate& candidate : chosen) {
    // SPIR-V is never opened, and is one module of the whole translation unit.
    if (candidate.image->object->kind == Kind::SpirV) return fate_in(candidate, machine);
    if (!candidate.image->listed) return {Runs::Unknown};
  }
  return {.why = text("the kernel is missing from {}, the image that the driver chooses",
                      label_of(*chosen.front().image)),
          .cause = Cause::NoVersion};
}

}  // namespace

bool is_chosen(const Image& image, const Container& container, const Machine& machine) {
  if (container.vendor != machine.card.vendor) return false;
  const std::vector<Candidate> candidates = candidates_in(container, machine);
  const auto found = std::ranges::find(candidates, &image, &Candidate::image);
  return found != candidates.end() &&
         found->rank() == std::ranges::max_element(candidates, {}, &Candidate::rank)->rank();
}

std::vector<LoadResult> load(const Container& container, const Machine& machine) {
  std::vector<Candidate> candidates = candidates_in(container, machine);
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::rank);
  const auto is_best = [&](const Candidate& each) {
    return !each.too_new && each.fit == candidates.front().fit;
  };
  const std::span chosen(candidates.begin(), std::ranges::find_if_not(candidates, is_best));

  // The least that each kernel needs, since an older driver falls back on another image.
  std::vector<const Candidate*> least(container.kernels.size());
  std::vector<const Candidate*> loaded(container.kernels.size());
  std::vector<const Kernel*> figures(container.kernels.size());
  for (const Candidate& candidate : candidates) {
    for (const KernelEntry& entry : candidate.image->entries) {
      if (is_best(candidate)) {
        loaded[entry.index] = &candidate;
        figures[entry.index] = entry.facts;
      }
      if (machine.require_native && !candidate.fit.native) continue;
      const Candidate*& best = least[entry.index];
      if (best == nullptr || (candidate.too_new == best->too_new && candidate.need < best->need))
        best = &candidate;
    }
  }
  const LoadResult rest = fate_of_the_rest(container, chosen, machine);
  std::vector<LoadResult> results;
  results.reserve(least.size());
  for (std::size_t i = 0; i < least.size(); ++i) {
    const bool needs_newer = least[i] != nullptr && least[i]->too_new;
    const bool has_image = loaded[i] != nullptr;
    LoadResult& result = results.emplace_back(needs_newer ? too_new(least[i]->need, machine)
                                              : has_image ? fate_in(*loaded[i], machine)
                                                          : rest);
    if (least[i] != nullptr && (has_image || needs_newer)) result.need = least[i]->need;
    if (result.runs != Runs::Native) continue;
    if (const Text fault = launch_fault(*figures[i], machine.card.target))
      result = {.why = *fault, .need = result.need, .cause = Cause::CannotLaunch};
  }
  return results;
}

}  // namespace tilework::inspect::audit
