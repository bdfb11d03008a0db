#include "inspect/render/table.h"

#include "inspect/render/diff/wording.h"
#include "inspect/render/diff/writers.h"
#include "inspect/report/order.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

constexpr int label_columns = 17;

void write_side(std::string_view label, const DiffSide& side, const DiffSide* earlier,
                const Write& write) {
  write(text("{}: {}, {}\n", label, name_of(side), totals_of(side, earlier)));
  for (const std::string& gap : gaps_shown(side)) write(text("  PARTLY READ: {}\n", gap));
}

void write_targets(const Diff& diff, Count width, const Write& write) {
  constexpr std::array<int, target_headings.size()> drop_ranks{0, 0, 0, 0, 0, 2, 1};
  std::vector<TableColumn> columns;
  columns.reserve(target_headings.size());
  for (std::size_t i = 0; i < target_headings.size(); ++i)
    columns.push_back(
        {to_upper(target_headings.at(i)), i > 0, TableColumn::Shown::Always, drop_ranks.at(i)});
  Table table(std::move(columns));
  for (const TargetDiff& target : diff.targets) table.add(join(target_cells(target), "\t") + '\t');
  table.print(width, write);
}

std::string values_of(const ChangeWords& change) {
  const bool has_both = !change.before.empty() && !change.after.empty();
  return change.before + (has_both ? " -> " : "") + change.after +
         (change.by.empty() ? "" : text(" ({})", change.by));
}

/// Names are long, so each has a line to itself, above a line for each change.
void write_kernels(const Diff& diff, std::span<const KernelDiff> kernels, Count width,
                   const Write& write) {
  Table table({{"TARGET"}, {"KERNEL"}});
  const auto add_line = [&](const std::string& what, const std::string& values) {
    table.add(text("\t  {:<{}}{}\t", what, values.empty() ? 0 : label_columns, values));
  };
  KernelDescriber describe(diff);
  for (const KernelDiff& kernel : kernels) {
    const KernelWords words = describe(kernel);
    table.add(text("{}\t{}\t", words.target, words.name));
    for (const ChangeWords& change : words.changes) add_line(change.what, values_of(change));
    if (!words.place.empty()) add_line("in", words.place);
    for (const std::string& line : words.instructions) add_line(line, "");
  }
  table.print(width, write);
}

}  // namespace

void write_diff_table(const Diff& diff, Count top, Count width, const Write& write) {
  write_side("old", diff.before, nullptr, write);
  write_side("new", diff.after, &diff.before, write);
  write(conclusion_of(diff) + '\n');
  if (!diff.targets.empty()) write("\n");
  write_targets(diff, width, write);
  const std::span<const KernelDiff> listed = listed_kernels(diff);
  const std::span<const KernelDiff> shown = first_of(listed, top);
  if (!listed.empty()) write("\n");
  write_kernels(diff, shown, width, write);
  if (shown.size() < listed.size())
    write(text("{} of {} kernels are left out.\n", listed.size() - shown.size(), listed.size()));
}

void write_diff(const Diff& diff, const DiffPresentation& presentation, const Write& write) {
  switch (presentation.format) {
    case DiffFormat::Plain:
      return write_diff_table(diff, presentation.top, presentation.width, write);
    case DiffFormat::Json: return write_diff_json(diff, presentation.top, write);
    case DiffFormat::Markdown: return write_diff_markdown(diff, presentation.top, write);
  }
}

}  // namespace tilework::inspect
