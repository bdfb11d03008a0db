#include "inspect/analyses/audit/variants.h"

#include <re2/re2.h>

#include <map>

#include "inspect/report/kernel_names.h"
#include "inspect/report/selector.h"

namespace tilework::inspect::audit {
namespace {

/// Copies of one kernel for different cards may have the card in their names.
std::string variant_name(const KernelOnCard& loaded) {
  static const std::unique_ptr<RE2> target =
      compile_name_pattern("(?i)sm_?[0-9]{2,3}[af]?|gfx[0-9][0-9a-f]+");
  std::string name = stable_name(*loaded.kernel.entry->name).name;
  RE2::GlobalReplace(&name, *target, "");
  return name;
}

bool has_image(const KernelOnCard& loaded) { return loaded.result.cause != Cause::NoVersion; }

void mark_variants(std::span<KernelOnCard* const> library) {
  bool has_registered = false;
  bool has_code = false;
  bool has_registered_code = false;
  for (const KernelOnCard* loaded : library) {
    has_registered |= loaded->container->is_registered;
    has_code |= has_image(*loaded);
    has_registered_code |= loaded->container->is_registered && has_image(*loaded);
  }
  std::vector<KernelOnCard*> undecided;
  for (KernelOnCard* loaded : library) {
    const Container& container = *loaded->container;
    if (!has_code) {
      loaded->result.cause = Cause::NoCode;
    } else if (!has_image(*loaded) &&
               (has_registered_code ? container.is_vendors || !container.is_registered
                                    : container.is_vendors && !has_registered)) {
      loaded->is_optional = true;
    } else if (!container.is_registered && loaded->kernel.entry != nullptr &&
               loaded->result.runs != Runs::Native && loaded->result.cause != Cause::CannotLaunch) {
      undecided.push_back(loaded);
    }
  }
  if (undecided.empty()) return;
  std::unordered_map<std::string, Runs> best;
  for (const KernelOnCard* loaded : library) {
    if (loaded->kernel.entry == nullptr || !launches(loaded->result.runs)) continue;
    Runs& runs = best.try_emplace(variant_name(*loaded), Runs::No).first->second;
    runs = std::min(runs, loaded->result.runs);
  }
  for (KernelOnCard* loaded : undecided) {
    const auto twin = best.find(variant_name(*loaded));
    loaded->is_optional = twin != best.end() && twin->second < loaded->result.runs;
  }
}

}  // namespace

std::vector<KernelOnCard> load_all(std::span<const Container> containers, const Machine& machine) {
  const auto is_judged = [&](const Container& container) {
    return container.is_launched() && container.vendor == machine.card.vendor;
  };
  std::size_t count = 0;
  for (const Container& container : containers)
    count += is_judged(container) ? container.kernels.size() : 0;
  std::vector<KernelOnCard> kernels;
  kernels.reserve(count);
  std::map<const Library*, std::vector<KernelOnCard*>> libraries;
  for (const Container& container : containers) {
    if (!is_judged(container)) continue;
    auto kernel = container.kernels.begin();
    for (LoadResult& result : load(container, machine)) {
      libraries[container.library.get()].push_back(
          &kernels.emplace_back(KernelOnCard{&container, *kernel++, std::move(result)}));
    }
  }
  for (const auto& [library, own] : libraries) mark_variants(own);
  return kernels;
}

}  // namespace tilework::inspect::audit
