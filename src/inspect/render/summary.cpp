#include "inspect/render/summary.h"

#include <algorithm>
#include <map>

#include "inspect/render/table.h"
#include "inspect/report/gaps.h"
#include "support/sizes.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

std::string size_cell(Count bytes) {
  return bytes ? size_text(*bytes) : std::string(Table::unknown);
}

std::string row_of(const std::string& label, const TargetSummary& summary,
                   const TargetSummary& total) {
  std::string row = label + '\t';
  for (const auto& [kind, all] : total.kinds) {
    const auto found =
        std::ranges::find(summary.kinds, kind, &std::pair<Kind, std::uint64_t>::first);
    row += text("{}\t", found == summary.kinds.end() ? 0 : found->second);
  }
  const bool at_least = summary.kernel_coverage == Coverage::Partial;
  row += summary.kernels ? text("{}{}", at_least ? ">=" : "", *summary.kernels)
                         : std::string(Table::unknown);
  return row +
         text("\t{}\t{}\t", size_cell(summary.encoded_bytes), size_cell(summary.decoded_bytes));
}

}  // namespace

void add_to(TargetSummary& total, const TargetSummary& more) {
  std::map<Kind, std::uint64_t> kinds(total.kinds.begin(), total.kinds.end());
  for (const auto& [kind, count] : more.kinds) kinds[kind] += count;
  total.kinds.assign(kinds.begin(), kinds.end());
  if (more.kernels) total.kernels = total.kernels.value_or(0) + *more.kernels;
  total.kernel_coverage = std::max(total.kernel_coverage, more.kernel_coverage);
  total.encoded_bytes += more.encoded_bytes;
  total.decoded_bytes = total.decoded_bytes && more.decoded_bytes
                            ? Count(*total.decoded_bytes + *more.decoded_bytes)
                            : std::nullopt;
}

std::string targets_text(const std::vector<TargetSummary>& targets, bool with_kernels,
                         Count width) {
  TargetSummary total;
  for (const TargetSummary& summary : targets) add_to(total, summary);
  std::vector<TableColumn> columns{{"TARGET"}};
  for (const auto& [kind, count] : total.kinds)
    columns.push_back({to_upper(to_string(kind)), true});
  columns.push_back({"KERNELS", true,
                     with_kernels ? TableColumn::Shown::Always : TableColumn::Shown::IfAnyKnown});
  columns.push_back({"STORED", true, TableColumn::Shown::Always, 1});
  columns.push_back({"DECODED", true, TableColumn::Shown::Always, 2});
  Table table(std::move(columns));
  for (const TargetSummary& summary : targets) {
    table.add(row_of(
        escaped(summary.target.value_or("unknown")) + (summary.relocatable ? " (relocatable)" : ""),
        summary, total));
  }
  if (targets.size() > 1) table.add(row_of("all", total, total));
  std::string out;
  table.print(width, [&](std::string_view line) { out += line; }, "  ");
  return out;
}

std::string summary_text(const FileReport& file, bool with_kernels, Count width) {
  if (!file.format) return "";
  std::string out = text("{}: {}, {}", escaped(file.path),
                         *file.format == "unknown" ? "data" : *file.format, size_cell(file.size));
  out += has_no_code(file) ? ", no GPU code\n" : "\n";
  if (file.sha256) out += text("  SHA-256 {}\n", *file.sha256);
  out += targets_text(file.targets, with_kernels, width);

  const bool nested = std::ranges::any_of(file.objects, [](const Object& object) {
    return object.location.container_id && object.inspection != Inspection::NotSelected;
  });
  if (nested && !file.targets.empty())
    out += "  Stored sizes are before the compression of an enclosing archive or bundle.\n";
  for (const std::string& gap : gaps_in(file)) out += text("  Coverage is partial: {}\n", gap);
  return out;
}

}  // namespace tilework::inspect
