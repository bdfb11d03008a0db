#include "inspect/scan/outcome.h"

#include <algorithm>

#include "inspect/report/gaps.h"
#include "inspect/report/order.h"
#include "inspect/report/selector.h"
#include "inspect/report/traits.h"
#include "support/options.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::size_t errors_shown = 20;

/// Such as "cubin 1.2.3 for sm_90 in lib/a.so: ".
std::string subject_of(const Problem& problem, const FileReport& file) {
  if (!problem.object_id) return "";
  const std::string& id = *problem.object_id;
  std::string subject;
  std::string places;
  for (const Object& object : file.objects) {
    if (object.id == id) {
      subject = text("{} {}", object.kind == Kind::Unknown ? "object" : to_string(object.kind), id);
      if (object.target) subject += " for " + excerpt_of(*object.target);
      if (object.name && !is_payload(object.kind))
        subject += text(" ({})", excerpt_of(*object.name));
      break;
    }
    if (object.name && id.starts_with(object.id) && id[object.id.size()] == '.')
      places.insert(0, " in " + excerpt_of(*object.name));
  }
  return subject + places + ": ";
}

/// For a file with no GPU code, whose name shows what the user may have meant.
Text advice_on(const std::filesystem::path& path) {
  if (path.extension() == ".json") return "if this is a saved report, only diff and audit read it";
  if (std::ranges::count(std::array{".bas", ".cu", ".cuh", ".hip", ".py", ".ttir"},
                         path.extension()) > 0)
    return "source code is not read; compile it, and give the binary";
  return std::nullopt;
}

}  // namespace

void OutcomeBuilder::warn(const std::string& path, std::string message) {
  outcome_.diagnostics.push_back(
      {.severity = Severity::Warning, .message = std::move(message), .file = escaped(path)});
}

void OutcomeBuilder::add(const FileReport& file, bool must_open) {
  outcome_.failed |= !file.errors.empty();
  for (const Problem& problem : first_of(file.errors, errors_shown)) {
    std::string message = subject_of(problem, file) + escaped(problem.message);
    if (problem.container_id)
      message += text(", at +{} once {} is decoded", *problem.offset, *problem.container_id);
    outcome_.diagnostics.push_back(
        {.message = std::move(message), .file = escaped(file.path), .offset = problem.file_offset});
  }
  if (file.errors.size() > errors_shown) {
    outcome_.diagnostics.push_back(
        {.message = text("{} more; {} lists them all", file.errors.size() - errors_shown,
                         option_name("json")),
         .file = escaped(file.path)});
  }
  for (const Object& object : file.objects) {
    if (holds_gpu_code(object)) payloads_.emplace(object.kind, object.target);
  }
  const std::vector<std::string> unopened =
      must_open ? unopened_archives(file) : std::vector<std::string>();
  for (const std::string& reason : first_of(unopened, errors_shown))
    outcome_.diagnostics.push_back({.message = escaped(reason), .file = escaped(file.path)});
  outcome_.failed |= !unopened.empty();
  any_code_ |= !has_no_code(file);
  any_named_file_ |= !file.from_folder;
  if (has_no_code(file) && !file.from_folder) {
    if (Text advice = advice_on(file.path)) warn(file.path, std::move(*advice));
    if (!shows_coverage_) warn(file.path, "no GPU code");
  }
  if (shows_coverage_) return;
  if (file.objects.empty() && !unopened.empty()) return;
  for (const std::string& gap : gaps_in(file)) warn(file.path, "coverage is partial: " + gap);
}

void OutcomeBuilder::warn_of_absent_targets() {
  std::set<std::string, decltype(&natural_less)> present(natural_less);
  for (const auto& [kind, target] : payloads_) {
    if (target) present.insert(*target);
  }
  if (present.empty()) return;
  for (const std::string& word : filter_.targets) {
    const TargetFilter filter({&word, 1});
    if (std::ranges::any_of(payloads_, [&](const auto& payload) {
          return filter.selects({.kind = payload.first, .target = payload.second}, {});
        }))
      continue;
    warn("", text("nothing is for {}; the targets are {}", escaped(word),
                  join(present, ", ", excerpt_of)));
  }
}

Outcome OutcomeBuilder::finish(std::uint64_t selected, std::uint64_t written) {
  outcome_.written = written;
  if (!any_code_ && !any_named_file_ && !shows_coverage_) warn("", "no GPU code");
  const std::size_t before = outcome_.diagnostics.size();
  warn_of_absent_targets();
  const bool filtered =
      filter_.name || !filter_.ids.empty() || !filter_.kinds.empty() || !filter_.targets.empty();
  if (filtered && any_code_ && selected == 0 && outcome_.diagnostics.size() == before)
    warn("", "nothing passes the filters");
  return std::move(outcome_);
}

Outcome outcome_of(std::span<const FileReport> files, const Options& options) {
  OutcomeBuilder builder(options.filter, false);
  const bool by_kernel = Selector(options.filter).filters_kernels();
  std::uint64_t selected = 0;
  for (const FileReport& file : files) {
    builder.add(file);
    selected += by_kernel ? file.kernels.size() : file.targets.size();
  }
  return builder.finish(selected, 0);
}

}  // namespace tilework::inspect
