#include "inspect/analyses/audit/auditor.h"

#include <algorithm>

#include "inspect/report/messages.h"
#include "inspect/report/order.h"

namespace tilework::inspect::audit {
namespace {

const std::string* pointer_to(const Text& words) { return words ? &*words : nullptr; }

/// How far the value is from what it is held to.
std::uint64_t excess_of(const Finding& finding) {
  const Count bound = finding.limit ? finding.limit : finding.baseline;
  if (!finding.value || !bound) return 0;
  return distance_between(*finding.value, *bound);
}

FileReport outline_of(const FileReport& file) {
  return {.path = file.path,
          .from_folder = file.from_folder,
          .size = file.size,
          .format = file.format,
          .sha256 = file.sha256,
          .bytes_read = file.bytes_read,
          .coverage = file.coverage,
          .discovery = file.discovery,
          .limitations = file.limitations,
          .errors = file.errors};
}

}  // namespace

std::string title_of(std::string_view noun, const Scope& scope, std::size_t index) {
  return scope.origin.empty() ? text("{} {}", noun, index + 1)
                              : text("the {} at {}", noun, scope.origin);
}

Status Auditor::add(Finding finding, Site site) {
  const Subject subject{pointer_to(finding.name), pointer_to(finding.target),
                        pointer_to(finding.path), pointer_to(finding.member), site};
  for (std::size_t i = 0; i < policy_.waivers.size(); ++i) {
    const Waiver& waiver = policy_.waivers[i];
    const bool is_about = waiver.checks.empty()
                              ? finding.check != Check::Coverage
                              : std::ranges::count(waiver.checks, finding.check) > 0;
    if (!is_about || finding.status == Status::Optional ||
        !scopes_.matches(policy_.rules.size() + i, subject))
      continue;
    waiver_used_[i] = true;
    finding.status = Status::Waived;
    finding.waiver = waiver.reason;
  }
  if (finding.status == Status::Failed && finding.gap &&
      (std::ranges::count(policy_.allow, *finding.gap) > 0 ||
       (policy_.allow_unknown && finding.gap != Gap::Damage)))
    finding.status = Status::Allowed;
  return findings_.emplace_back(std::move(finding)).status;
}

void Auditor::note(std::uint64_t count, std::string_view noun, std::string_view words) {
  if (count > 0) note(text("{} {}", counted(count, noun), words));
}

Result Auditor::close(std::span<const FileReport> files) && {
  for (const FileReport& file : files) result_.files.push_back(outline_of(file));
  for (std::size_t i = 0; i < waiver_used_.size(); ++i) {
    if (!waiver_used_[i])
      result_.warnings.push_back(title_of("waiver", policy_.waivers[i].scope, i) +
                                 " waives nothing");
  }
  // A finding is large, so each is moved just once.
  std::vector<Finding*> order;
  order.reserve(findings_.size());
  for (Finding& finding : findings_) order.push_back(&finding);
  std::ranges::stable_sort(order, {}, [](const Finding* finding) {
    return std::tuple(finding->status, finding->check, finding->gap, ~excess_of(*finding));
  });
  result_.findings.reserve(order.size());
  for (Finding* finding : order) result_.findings.push_back(std::move(*finding));
  return std::move(result_);
}

}  // namespace tilework::inspect::audit
