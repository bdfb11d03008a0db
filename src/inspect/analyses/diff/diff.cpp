#include "tilework/diff.h"

#include <algorithm>
#include <map>

#include "inspect/analyses/diff/completeness.h"
#include "inspect/analyses/diff/facts.h"
#include "inspect/analyses/diff/instructions.h"
#include "inspect/analyses/matching.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "inspect/report/traits.h"
#include "support/unicode.h"
#include "tilework/saved.h"

namespace tilework::inspect {
namespace {

using TargetKey = std::tuple<Text, Kind, bool>;

TargetKey key_of(const Kernel& kernel) {
  return {kernel.target, kernel.kind(), kernel.relocatable};
}

/// One side's totals, and where it may hold kernels that are not listed.
struct Census {
  bool may_hide(const TargetKey& key) const { return hides_any || unopened.contains(key); }

  std::map<TargetKey, TargetTotals> totals;
  std::map<TargetKey, std::uint64_t> unopened;  ///< How many objects.
  bool hides_any = false;
};

Census census_of(const DiffSide& side) {
  Census census;
  for (const FileReport& file : side.files) {
    census.hides_any |= !file.errors.empty() || file.discovery.coverage == Coverage::Partial;
    for (const Object& object : file.objects) {
      if (!is_selected_code(object)) continue;
      const TargetKey key{object.target, object.kind, object.relocatable};
      TargetTotals& totals = census.totals[key];
      ++totals.objects;
      totals.encoded_bytes += object.location.size;
      if (!object.kernel_count) ++census.unopened[key];
    }
    for (const Kernel& kernel : file.kernels) {
      TargetTotals& totals = census.totals[key_of(kernel)];
      ++*totals.kernels;
      totals.code_bytes = totals.code_bytes && kernel.code_bytes
                              ? Count(*totals.code_bytes + *kernel.code_bytes)
                              : std::nullopt;
    }
  }
  for (const auto& [key, count] : census.unopened) {
    TargetTotals& totals = census.totals[key];
    if (count == totals.objects) totals.kernels = totals.code_bytes = std::nullopt;
  }
  return census;
}

DiffSide side_of(std::vector<FileReport> files) {
  DiffSide side{.files = std::move(files)};
  for (const FileReport& file : side.files) {
    side.size += file.size.value_or(0);
    side.kernels += file.kernels.size();
    std::vector<std::string> gaps = gaps_in(file);
    if (!file.errors.empty()) {
      const std::size_t more = file.errors.size() - 1;
      gaps.insert(gaps.begin(),
                  escaped(file.errors[0].message) + (more > 0 ? text(" (and {} more)", more) : ""));
    }
    for (const std::string& gap : gaps) side.gaps.push_back(escaped(file.path) + ": " + gap);
  }
  return side;
}

std::map<TargetKey, TargetDiff> compare_targets(const Census& before, const Census& after) {
  std::map<TargetKey, TargetDiff> targets;
  for (const auto& [key, totals] : before.totals) targets[key].before = totals;
  for (const auto& [key, totals] : after.totals) targets[key].after = totals;
  for (auto& [key, target] : targets) {
    std::tie(target.target, target.kind, target.relocatable) = key;
    if (target.before && target.after) continue;
    target.presence = target.after ? Presence::Added : Presence::Removed;
    target.uncertain = (target.after ? before : after).hides_any;
  }
  return targets;
}

std::optional<KernelPlace> place_in(const DiffSide& side, const PlacedKernel& placed) {
  if (placed.kernel == nullptr) return std::nullopt;
  return KernelPlace{static_cast<std::size_t>(placed.file - side.files.data()),
                     static_cast<std::size_t>(placed.kernel - placed.file->kernels.data()),
                     placed.member != nullptr ? placed.member->name : std::nullopt};
}

void count(DiffCounts& counts, const KernelDiff& kernel) {
  ++(kernel.presence == Presence::Added     ? counts.added
     : kernel.presence == Presence::Removed ? counts.removed
     : kernel.changes.empty()               ? counts.unchanged
                                            : counts.changed);
}

/// The change that gives a kernel its place. What is neutral does not outweigh a gain.
const FactChange& leading_change(const KernelDiff& kernel) {
  const auto better = std::ranges::find(kernel.changes, Direction::Better, &FactChange::direction);
  const bool only_gains =
      better != kernel.changes.end() && kernel.changes[0].direction == Direction::Neutral;
  return only_gains ? *better : kernel.changes[0];
}

void sort_kernels(Diff& diff) {
  const auto rank = [&](const KernelDiff& each) {
    const Kernel& kernel = latest_of(each, diff);
    Concern concern = each.after ? Concern::Added : Concern::Removed;
    Fact fact{};
    std::uint64_t extent = kernel.spills.value_or(0);
    if (each.presence == Presence::Both) {
      const FactChange& change = leading_change(each);
      concern = concern_of(change);
      fact = change.fact;
      extent = extent_of(change);
    }
    return std::tuple(each.whole_target, concern, fact, ~extent, std::string_view(kernel.name));
  };
  const auto target = [&](const KernelDiff& each) {
    const Text& name = latest_of(each, diff).target;
    return name ? std::string_view(*name) : "";
  };
  std::ranges::stable_sort(diff.kernels, [&](const KernelDiff& left, const KernelDiff& right) {
    const auto order = rank(left) <=> rank(right);
    return std::is_eq(order) ? natural_less(target(left), target(right)) : std::is_lt(order);
  });
}

std::vector<FileReport> read_side(Paths paths, const Options& options) {
  std::vector<FileReport> files = read_files_or_reports(paths, options);
  stop_if_interrupted(options);
  // Against a file that is not there, every kernel would seem to have come or gone.
  for (const FileReport& file : files) {
    if (!file.from_folder && !file.size && !file.errors.empty())
      throw Error(outcome_of({&file, 1}).diagnostics);
  }
  return files;
}

}  // namespace

Diff diff_reports(std::vector<FileReport> before, std::vector<FileReport> after,
                  const Filter& filter, const DiffOptions& asked) {
  Diff diff{.before = side_of(std::move(before)),
            .after = side_of(std::move(after)),
            .compares_code = asked.instructions};
  const Census old_census = census_of(diff.before);
  const Census new_census = census_of(diff.after);
  std::map<TargetKey, TargetDiff> targets = compare_targets(old_census, new_census);
  for (const KernelPair& pair : match_kernels(diff.before.files, diff.after.files)) {
    KernelDiff kernel{.before = place_in(diff.before, pair.before),
                      .after = place_in(diff.after, pair.after)};
    const TargetKey key = key_of(*(kernel.after ? pair.after : pair.before).kernel);
    TargetDiff& target = targets.at(key);
    if (kernel.before && kernel.after) {
      kernel.changes = compare_kernels(*pair.before.kernel, *pair.after.kernel, asked.instructions);
    } else {
      kernel.presence = kernel.after ? Presence::Added : Presence::Removed;
      kernel.whole_target = target.presence != Presence::Both;
      kernel.uncertain = (kernel.after ? old_census : new_census).may_hide(key);
    }
    count(diff.counts, kernel);
    count(target.counts, kernel);
    if (kernel.presence != Presence::Both || !kernel.changes.empty())
      diff.kernels.push_back(std::move(kernel));
  }
  sort_kernels(diff);
  for (auto& [key, target] : targets) diff.targets.push_back(std::move(target));
  sort_by_target(diff.targets);
  diff.outcome = outcome_of(diff, filter, asked);
  return diff;
}

Diff diff_files(Paths before, Paths after, const Options& options, const DiffOptions& asked) {
  if (asked.instructions) {
    require_binaries(before);
    require_binaries(after);
  }
  Options needed = options;
  needed.kernels = needed.fingerprints = true;
  std::vector<FileReport> old_files = read_side(before, needed);
  Diff diff = diff_reports(std::move(old_files), read_side(after, needed), options.filter, asked);
  if (asked.instructions) add_instructions(diff, before, after, options, asked.most_disassembled);
  return diff;
}

}  // namespace tilework::inspect
