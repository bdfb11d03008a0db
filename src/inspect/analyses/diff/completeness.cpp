#include "inspect/analyses/diff/completeness.h"

#include <algorithm>
#include <set>

#include "inspect/report/gaps.h"
#include "inspect/report/traits.h"
#include "inspect/scan/outcome.h"
#include "support/options.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

bool lacks_code(const DiffSide& side) { return std::ranges::all_of(side.files, has_no_code); }

/// A library may have lost all its GPU code. But an empty folder, or a file in no known format,
/// is no build at all.
bool lacks_binaries(const DiffSide& side) {
  return lacks_code(side) && std::ranges::all_of(side.files, [](const FileReport& file) {
           return file.format == "unknown";
         });
}

/// The kinds that a filter could keep, if that leaves out every payload that could not be opened.
Text readable_kinds(const Diff& diff) {
  std::set<std::string_view> opened;
  std::set<std::string_view> closed;
  for (const DiffSide* side : {&diff.before, &diff.after}) {
    for (const FileReport& file : side->files) {
      for (const Object& object : file.objects) {
        if (is_selected_code(object))
          (object.kernel_count ? opened : closed).insert(to_string(object.kind));
      }
    }
  }
  const auto is_closed = [&](std::string_view kind) { return closed.contains(kind); };
  if (opened.empty() || closed.empty() || std::ranges::any_of(opened, is_closed))
    return std::nullopt;
  return join(opened, ",", std::identity());
}

/// Why the diff cannot be relied on, and the remedy that is special to that.
Text shortfall_of(const Diff& diff) {
  if (!diff.before.gaps.empty() || !diff.after.gaps.empty()) {
    const Text kinds = readable_kinds(diff);
    return "the files were only partly read, so differences may be missing; " +
           (kinds ? "compare the rest with " + option_name("kind", *kinds)
                  : "mend or unpack what is named above");
  }
  if (lacks_code(diff.before) && lacks_code(diff.after))
    return "neither side has GPU code, so nothing was compared; check the paths";
  if (lacks_binaries(diff.before) || lacks_binaries(diff.after)) {
    return text("the {} side has no GPU code, and no binary in a known format; check its path",
                lacks_binaries(diff.before) ? "old" : "new");
  }
  return std::nullopt;
}

}  // namespace

Outcome outcome_of(const Diff& diff, const Filter& filter, const DiffOptions& asked) {
  OutcomeBuilder builder(filter, false);
  for (const DiffSide* side : {&diff.before, &diff.after}) {
    for (const FileReport& file : side->files) builder.add(file, false);
  }
  Outcome outcome = builder.finish(diff.before.kernels + diff.after.kernels, diff.kernels.size());
  if (outcome.failed || asked.allow_partial) return outcome;
  if (const Text shortfall = shortfall_of(diff)) {
    outcome.failed = true;
    outcome.diagnostics.push_back(
        {.message = *shortfall + ", or accept this result with " + option_name("allow_partial")});
  }
  return outcome;
}

}  // namespace tilework::inspect
