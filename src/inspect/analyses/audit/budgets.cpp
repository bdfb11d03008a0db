#include "inspect/analyses/audit/budgets.h"

#include <algorithm>

#include "inspect/analyses/audit/linkage.h"
#include "inspect/analyses/audit/measures.h"
#include "inspect/analyses/audit/predecessors.h"
#include "inspect/report/messages.h"
#include "inspect/report/traits.h"

namespace tilework::inspect::audit {
namespace {

struct Bound {
  Count limit;
  std::optional<std::size_t> rule;
};
using Bounds = std::array<Bound, measure_count>;

/// Goes through the kernels of a build.
class Inspector {
 public:
  Inspector(const Build& build, const Build& baseline, Auditor& auditor)
      : auditor_(auditor),
        policy_(auditor.policy()),
        rule_used_(policy_.rules.size()),
        has_baseline_(!baseline.files.empty()),
        earlier_(predecessors_of(build.files, baseline.files)),
        linkage_(build.containers) {
    const Linkage old_linkage(baseline.containers);
    for (const Container& container : baseline.containers) {
      excusable_ += is_opaque(container) ? 1 : 0;
      for (const Image& image : container.images) {
        for (const KernelEntry& entry : image.entries) {
          if (old_linkage.callees_may_spill(image, *entry.facts)) old_callers_.insert(entry.facts);
        }
      }
    }
  }

  void check(const Container& container) {
    if (is_opaque(container)) return add_opaque(container);
    if (container.companion == Container::Companion::Unused) return;
    std::vector<bool> has_machine_code(container.kernels.size(),
                                       container.companion == Container::Companion::Fallback);
    for (const Image& image : container.images) {
      for (const KernelEntry& entry : image.entries) {
        if (image.is_machine_code()) has_machine_code[entry.index] = true;
      }
    }
    for (const Image& image : container.images) {
      unopened_ += !image.listed && !image.is_machine_code() ? 1 : 0;
      for (const KernelEntry& entry : image.entries) {
        const Kernel kernel = entry.whole_in(*image.object);
        const bool is_fallback = !image.is_machine_code() && has_machine_code[entry.index];
        if (linkage_.is_superseded(container, image, kernel)) {
          ++superseded_;
        } else if (!check({&container, &image}, kernel, earlier_.find(entry.facts), is_fallback) &&
                   is_fallback) {
          ++fallbacks_;
        }
      }
    }
  }

  void finish(bool any_kernels) {
    auditor_.note(fallbacks_, "kernel",
                  "in PTX or Tile IR held to budgets only by the cubins beside "
                  "them; a driver that compiles them may get other figures");
    auditor_.note(unopened_, "image",
                  "not opened, and held to budgets only by the code beside them");
    auditor_.note(superseded_, "kernel", "not yet linked, and held to budgets only as linked");
    auditor_.note(unlinked_, "kernel",
                  "held to budgets before linking, which may raise the figures");
    auditor_.note(uncompared_, "kernel",
                  "not compared, since the baseline has none of that name and architecture");
    for (std::size_t i = 0; i < rule_used_.size(); ++i) {
      if (rule_used_[i]) continue;
      auditor_.add({.gap = Gap::Unmatched,
                    .message = title_of("rule", policy_.rules[i].scope, i) + " matches no kernel"});
    }
    if (policy_.no_regressions && any_kernels && earlier_.empty()) {
      auditor_.add(
          {.gap = Gap::NoCode,
           .message = "no kernel has the name and the architecture of one in the baseline"});
    }
  }

 private:
  /// LTO-IR, bitcode or SPIR-V with nothing beside it that could be read.
  static bool is_opaque(const Container& container) {
    return std::ranges::all_of(container.images, [](const Image& image) {
      const Kind kind = image.object->kind;
      return kind == Kind::LtoIr || kind == Kind::Bitcode || kind == Kind::SpirV;
    });
  }

  void add_opaque(const Container& container) {
    Finding finding = finding_in(container, {}, Check::Coverage);
    finding.gap = Gap::Uncompiled;
    finding.message = text("a container has only {}, whose kernels cannot be held to a budget",
                           to_string(container.images.front().object->kind));
    if (excusable_ > 0) {
      --excusable_;
      finding.status = Status::Existing;
    }
    auditor_.add(std::move(finding));
  }

  /// A fallback has machine code beside it, so only a rule for a card that would compile it
  /// applies.
  Bounds bounds_of(Site site, const Kernel& kernel, bool is_fallback) {
    Bounds bounds;
    const auto take = [&](const Budgets& budgets, std::optional<std::size_t> rule) {
      for (std::size_t i = 0; i < bounds.size(); ++i) {
        if (const Count limit = budgets.*measures()[i].budget) bounds[i] = {limit, rule};
      }
    };
    if (!is_fallback) take(policy_.budgets, std::nullopt);
    const Container& container = *site.container;
    const Subject subject{&kernel.name, kernel.target ? &*kernel.target : nullptr,
                          &container.file->path, container.member ? &*container.member : nullptr,
                          site};
    for (std::size_t rule = 0; rule < policy_.rules.size(); ++rule) {
      if (is_fallback && !auditor_.rule_names_card_of(rule, site)) continue;
      if (!auditor_.rule_matches(rule, subject)) continue;
      rule_used_[rule] = true;
      take(policy_.rules[rule].budgets, rule);
    }
    return bounds;
  }

  /// Returns whether the kernel was held to anything.
  bool check(Site site, const Kernel& kernel, Predecessors::const_iterator found,
             bool is_fallback) {
    static const std::vector<const Kernel*> none{nullptr};
    const Container& container = *site.container;
    const Bounds bounds = bounds_of(site, kernel, is_fallback);
    const bool is_new = found == earlier_.end();
    uncompared_ += has_baseline_ && is_new && !is_fallback ? 1 : 0;
    bool is_held = false;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const Measure& measure = measures()[i];
      const bool compared =
          policy_.no_regressions && measure.can_regress && !is_new && !is_fallback;
      if (!bounds[i].limit && !compared) continue;
      is_held = true;
      std::optional<Finding> finding = hold_to_each(measure, bounds[i], *site.image, kernel,
                                                    is_new ? none : found->second, compared);
      if (!finding) continue;
      finding->path = container.file->path;
      finding->member = container.member;
      finding->object_id = kernel.object_id;
      finding->kernel_id = kernel.id;
      finding->name = kernel.name;
      finding->target = kernel.target;
      auditor_.add(std::move(*finding), site);
    }
    if (is_held) auditor_.count_budgeted_kernel();
    unlinked_ += is_held && container.is_link_input ? 1 : 0;
    return is_held;
  }

  /// The gravest finding against any of the predecessors.
  std::optional<Finding> hold_to_each(const Measure& measure, const Bound& bound,
                                      const Image& image, const Kernel& kernel,
                                      std::span<const Kernel* const> earlier, bool compared) const {
    std::optional<Finding> worst;
    const auto take = [&](std::optional<Finding> finding) {
      if (finding && (!worst || std::pair(finding->status, finding->gap) <
                                    std::pair(worst->status, worst->gap)))
        worst = std::move(finding);
    };
    for (const Kernel* before : earlier) take(hold(measure, bound, kernel, before, compared));
    if (measure.check != Check::Spills || !bound.limit ||
        !linkage_.callees_may_spill(image, kernel))
      return worst;
    for (const Kernel* before : earlier) take(hold_callees(bound, kernel, before));
    return worst;
  }

  /// A callee's spills show only as stack, so they are no worse while that has not grown.
  Finding hold_callees(const Bound& bound, const Kernel& kernel, const Kernel* before) const {
    const bool existed = before != nullptr && old_callers_.contains(before) &&
                         callees_stack_of(kernel) <= callees_stack_of(*before);
    return Finding{
        .check = Check::Spills,
        .status = existed ? Status::Existing : Status::Failed,
        .gap = Gap::Fact,
        .message =
            kernel.relocatable
                ? "it is not yet linked, and may call functions whose spills are not counted"
                : "it may call functions that use the stack, and their spills are not counted",
        .limit = bound.limit};
  }

  /// `compared` says that the value must be no worse than before, whatever the budget.
  std::optional<Finding> hold(const Measure& measure, const Bound& bound, const Kernel& kernel,
                              const Kernel* before, bool compared) const {
    const Count value = measure.of(kernel);
    const Count old = before != nullptr ? measure.of(*before) : std::nullopt;
    const auto finding = [&](std::optional<Gap> gap, bool existed, std::string message) {
      return Finding{.check = measure.check,
                     .status = existed ? Status::Existing : Status::Failed,
                     .gap = gap,
                     .message = std::move(message),
                     .value = value,
                     .limit = bound.limit,
                     .baseline = old};
    };
    if (!value) {
      // PTX can cap its own registers.
      if (measure.check == Check::Registers && !compared && kernel.kind() == Kind::Ptx &&
          kernel.registers.limit && kernel.registers.limit <= bound.limit)
        return std::nullopt;
      return finding(is_compiled(kernel.kind()) ? Gap::Fact : Gap::Uncompiled,
                     before != nullptr && !old, why_unknown(measure, kernel));
    }
    const bool got_worse = old && is_worse(measure, *value, *old);
    if (bound.limit && is_worse(measure, *value, *bound.limit)) {
      const std::string source =
          bound.rule ? " of " + title_of("rule", policy_.rules[*bound.rule].scope, *bound.rule)
                     : "";
      return finding(
          std::nullopt, old && !got_worse,
          (measure.check == Check::Occupancy ? "under the minimum" : "over the budget") + source);
    }
    if (compared && got_worse) return finding(std::nullopt, false, "worse than in the baseline");
    const std::uint64_t best = measure.check == Check::Occupancy ? full_occupancy : 0;
    if (compared && !old && *value != best)
      return finding(Gap::Fact, false, "in the baseline: " + why_unknown(measure, *before));
    return std::nullopt;
  }

  Auditor& auditor_;
  const Policy& policy_;
  std::vector<bool> rule_used_;
  bool has_baseline_;
  Predecessors earlier_;
  Linkage linkage_;
  std::unordered_set<const Kernel*> old_callers_;
  std::uint64_t excusable_ = 0;  ///< Opaque containers of the baseline.
  std::uint64_t fallbacks_ = 0, unopened_ = 0, superseded_ = 0, unlinked_ = 0, uncompared_ = 0;
};

/// The baseline's only file, or the one whose path ends most like this one's.
const FileReport* counterpart_of(const FileReport& file, const Build& build,
                                 const Build& baseline) {
  if (build.files.size() == 1 && baseline.files.size() == 1) return baseline.files.data();
  const FileReport* best = nullptr;
  std::ptrdiff_t longest = 0;
  for (const FileReport& other : baseline.files) {
    const std::ptrdiff_t common =
        std::mismatch(file.path.rbegin(), file.path.rend(), other.path.rbegin(), other.path.rend())
            .first -
        file.path.rbegin();
    if (common <= longest ||
        std::filesystem::path(file.path).filename() != std::filesystem::path(other.path).filename())
      continue;
    best = &other;
    longest = common;
  }
  return best;
}

}  // namespace

void check_budgets(const Build& build, const Build& baseline, Auditor& auditor) {
  Inspector inspector(build, baseline, auditor);
  for (const Container& container : build.containers) inspector.check(container);
  inspector.finish(std::ranges::any_of(
      build.files, [](const FileReport& file) { return !file.kernels.empty(); }));
}

void check_file_sizes(const Build& build, const Build& baseline, Auditor& auditor) {
  const Count limit = auditor.policy().max_size;
  for (const FileReport& file : build.files) {
    if (!limit || file.size <= limit) continue;
    const FileReport* before = counterpart_of(file, build, baseline);
    const Count old = before != nullptr ? before->size : std::nullopt;
    auditor.add({.check = Check::FileSize,
                 .status = file.size <= old ? Status::Existing : Status::Failed,
                 .message = "over the budget",
                 .path = file.path,
                 .value = file.size,
                 .limit = limit,
                 .baseline = old});
  }
}

}  // namespace tilework::inspect::audit
