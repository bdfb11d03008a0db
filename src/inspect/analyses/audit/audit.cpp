#include "tilework/audit.h"

#include <algorithm>

#include <malloc.h>
#include "inspect/analyses/audit/budgets.h"
#include "inspect/analyses/audit/coverage.h"
#include "inspect/analyses/audit/measures.h"
#include "inspect/analyses/audit/runs_on.h"
#include "inspect/report/messages.h"
#include "tilework/saved.h"

namespace tilework::inspect::audit {
namespace {

bool has_budgets(const Policy& policy) {
  return !is_empty(policy.budgets) || !policy.rules.empty() || policy.no_regressions;
}

bool is_about_code(const Policy& policy) {
  return has_budgets(policy) || !policy.runs_on.empty() || policy.driver;
}

/// The policy with what a baseline implies. Throws Error if anything in it is wrong.
Policy settled(Policy policy, bool has_baseline) {
  if (policy.no_regressions && !has_baseline)
    refuse("there is nothing to find regressions against; give {}", option_name("baseline"));
  if (!is_about_code(policy) && !policy.max_size) {
    if (!has_baseline) {
      refuse(
          "there is nothing to check; give {}, {}, {} or a budget such as {}, directly or in a "
          "budget file",
          option_name("runs_on"), option_name("driver"), option_name("baseline"),
          option_name("max_registers"));
    }
    policy.no_regressions = true;
  }
  require_possible(policy.budgets);
  for (std::size_t i = 0; i < policy.rules.size(); ++i) {
    const Rule& rule = policy.rules[i];
    require_possible(rule.budgets);
    if (is_empty(rule.budgets)) refuse("{} sets no budget", title_of("rule", rule.scope, i));
  }
  return policy;
}

/// The vendors whose kernels something is asked of. Empty if any kernel will do.
std::vector<Vendor> vendors_of(const Fleet& fleet) {
  std::vector<Vendor> vendors;
  std::ranges::transform(fleet.cards, std::back_inserter(vendors), &Card::vendor);
  if (fleet.driver) vendors.push_back(Vendor::Nvidia);
  return vendors;
}

void decide(std::span<const FileReport> files, KernelTable* kernels,
            std::span<const Source> sources, std::span<const FileReport> baseline_files,
            const Fleet& fleet, Auditor& auditor) {
  const Policy& policy = auditor.policy();
  Build build{.files = files,
              .containers = containers_of(files, kernels),
              .may_hide_code = check_reading(files, "", auditor)};
  const Build baseline{
      .files = baseline_files,
      .may_hide_code = check_reading(baseline_files, "in the baseline: ", auditor)};
  if (is_about_code(policy))
    build.unlinked = check_presence(build, sources, vendors_of(fleet), auditor);
  check_runs_on(build, baseline, fleet, auditor);
  if (has_budgets(policy)) check_budgets(build, baseline, auditor);
  check_file_sizes(build, baseline, auditor);
  if (!baseline_files.empty() && !policy.no_regressions) {
    auditor.note("figures that break no budget were not compared with the baseline; add " +
                 option_name("no_regressions") + " to compare them");
  }
}

/// A report does not say which folder it is from, so neighbours are taken to be from one.
std::vector<Source> sources_of(std::span<const FileReport> files) {
  std::vector<Source> sources(1);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (i > 0 && !(files[i].from_folder && files[i - 1].from_folder)) sources.emplace_back();
    ++sources.back().files;
  }
  return sources;
}

struct Inputs {
  std::vector<FileReport> files;
  std::vector<Source> sources;
  KernelTable kernels;
};

/// Its kernels go into the table as they are read.
std::vector<FileReport> read_compactly(const std::filesystem::path& path, const Options& options,
                                       Inputs& inputs) {
  std::vector<FileReport> files;
  visit_files({&path, 1}, options,
              {.kernels =
                   [&](std::vector<Kernel>&& kernels) {
                     inputs.kernels.add(inputs.files.size() + files.size(), std::move(kernels));
                   },
               .end =
                   [&](FileReport&& file) {
                     std::vector<Object>().swap(file.other_members);
                     if (!file.objects.empty()) malloc_trim(0);
                     files.push_back(std::move(file));
                   },
               .saves_memory = true});
  return files;
}

/// No policy can allow a file that is not there, or a run that was stopped.
Inputs read(Paths paths, const Options& options, bool are_compared) {
  Inputs inputs;
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    std::vector<FileReport> files =
        are_compared || std::filesystem::is_other(path, ignored) || is_saved_report(path)
            ? read_files_or_reports({&path, 1}, options)
            : read_compactly(path, options, inputs);
    stop_if_interrupted(options);
    if (files.empty()) fail_in_file(path, "there are no files here");
    for (FileReport& file : files) {
      if (!file.size && !file.errors.empty()) fail_in_file(file.path, file.errors.front().message);
      inputs.files.push_back(std::move(file));
    }
    inputs.sources.push_back({path, files.size()});
  }
  return inputs;
}

}  // namespace

std::uint64_t Result::count(Status status) const {
  return std::ranges::count(findings, status, &Finding::status);
}

Result judge(std::span<const FileReport> files, const Policy& policy,
             std::span<const FileReport> baseline) {
  const Policy whole = settled(policy, !baseline.empty());
  Auditor auditor(whole);
  decide(files, nullptr, sources_of(files), baseline, Fleet(whole), auditor);
  return std::move(auditor).close(files);
}

Result run(Paths paths, const Policy& policy, const Options& options, Paths baseline) {
  // A mistake in the policy is told of before any time goes on reading.
  if (paths.empty()) refuse("there are no files to audit");
  const Policy whole = settled(policy, !baseline.empty());
  const Fleet fleet(whole);
  Auditor auditor(whole);
  Options reading = options;
  reading.kernels = true;
  reading.fingerprints = !baseline.empty();
  const Inputs before = read(baseline, reading, true);
  Inputs now = read(paths, reading, !baseline.empty());
  decide(now.files, &now.kernels, now.sources, before.files, fleet, auditor);
  // Putting the findings in order takes memory, so the kernels give theirs back first.
  now.kernels = {};
  for (FileReport& file : now.files) std::vector<Object>().swap(file.objects);
  malloc_trim(0);
  return std::move(auditor).close(now.files);
}

Policy overridden(Policy policy, const Policy& flags) {
  if (!flags.runs_on.empty()) policy.runs_on = flags.runs_on;
  if (flags.driver) policy.driver = flags.driver;
  if (flags.max_size) policy.max_size = flags.max_size;
  for (const Measure& measure : measures()) {
    if (const Count limit = flags.budgets.*measure.budget) policy.budgets.*measure.budget = limit;
  }
  policy.require_native |= flags.require_native;
  policy.no_regressions |= flags.no_regressions;
  policy.waive_single_arch |= flags.waive_single_arch;
  policy.allow_unknown |= flags.allow_unknown;
  std::ranges::copy(flags.rules, std::back_inserter(policy.rules));
  std::ranges::copy(flags.waivers, std::back_inserter(policy.waivers));
  std::ranges::copy(flags.allow, std::back_inserter(policy.allow));
  return policy;
}

Outcome outcome_of(const Result& result) {
  Outcome outcome{.failed = !result.passed()};
  for (const std::string& warning : result.warnings)
    outcome.diagnostics.push_back({.severity = Severity::Warning, .message = escaped(warning)});
  if (outcome.failed) {
    outcome.diagnostics.push_back(
        {.message = "the audit failed, with " + counted(result.count(Status::Failed), "finding")});
  }
  return outcome;
}

}  // namespace tilework::inspect::audit
