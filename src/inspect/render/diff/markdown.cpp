// A diff as a comment on a pull request. All text from a file goes in code spans, where GitHub
// renders no markup, links or mentions.
#include "inspect/render/diff/wording.h"
#include "inspect/render/diff/writers.h"
#include "inspect/report/order.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

/// GitHub takes 65,536 characters. The rest is room for whatever a workflow puts around this.
constexpr std::size_t most_bytes = 60'000;
constexpr std::size_t most_target_bytes = 16'000;
constexpr std::size_t last_line_bytes = 200;
constexpr std::size_t widest_name = 160;
constexpr std::size_t widest_gap = 300;
constexpr std::size_t longest_span = 800;

/// A backtick would end the span, and a bar the cell, so they are escaped as control codes are.
std::string code(std::string_view shown, std::size_t columns = widest_name) {
  std::string span = "`";
  for (const char c : shortened(shown, columns)) {
    // Characters that have no width are not bounded by the columns.
    if (span.size() > longest_span && !is_utf8_continuation(c)) return span + "...`";
    span += c == '`' ? "\\x60" : c == '|' ? "\\x7c" : std::string(1, c);
  }
  return shown.empty() ? "" : span + '`';
}

std::string row(std::span<const std::string> cells) { return "| " + join(cells, " | ") + " |\n"; }

void append_side(std::string& out, std::string_view label, const DiffSide& side,
                 const DiffSide* earlier) {
  out += text("- {}: {}, {}\n", label, code(name_of(side)), totals_of(side, earlier));
}

void append_gaps(std::string& out, std::string_view label, const DiffSide& side) {
  if (side.gaps.empty()) return;
  out += text("> [!WARNING]\n> **The {} side was only partly read.**\n", label);
  for (const std::string& gap : gaps_shown(side)) out += text("> - {}\n", code(gap, widest_gap));
  out += '\n';
}

void append_targets(std::string& out, const Diff& diff) {
  if (diff.targets.empty()) return;
  out += text("\n| {} |\n|---|--:|--:|--:|--:|--:|--:|\n",
              join(target_headings, " | ", std::identity()));
  const std::size_t end = out.size() + most_target_bytes;
  std::size_t left = diff.targets.size();
  for (const TargetDiff& target : diff.targets) {
    if (out.size() > end) break;
    std::array cells = target_cells(target);
    cells[0] = code(cells[0]);
    out += row(cells);
    --left;
  }
  if (left > 0) out += text("\n{} of {} targets are left out.\n", left, diff.targets.size());
}

std::string change_text(const ChangeWords& change) {
  std::string words = change.what;
  if (!change.before.empty()) words += ' ' + code(change.before);
  if (!change.before.empty() && !change.after.empty()) words += " →";
  if (!change.after.empty()) words += ' ' + code(change.after);
  return change.by.empty() ? words : text("{} ({})", words, change.by);
}

std::string kernel_row(const KernelWords& words) {
  const std::string place = words.place.empty() ? "" : "<br>in " + code(words.place);
  return row(std::array{code(words.name) + place, code(words.target),
                        join(words.changes, "<br>", change_text)});
}

/// No line can end the fence, since none has a backtick.
std::string instructions_block(const KernelWords& words) {
  if (words.instructions.empty()) return "";
  std::string block = text("\n{} for {}\n\n```diff\n", code(words.name), code(words.target));
  for (const char c : join(words.instructions, "\n"))
    block += c == '`' ? "\\x60" : std::string(1, c);
  return block + "\n```\n";
}

void append_kernels(std::string& out, const Diff& diff, Count top) {
  const std::span<const KernelDiff> listed = listed_kernels(diff);
  const std::span<const KernelDiff> shown = first_of(listed, top);
  if (!shown.empty()) out += "\n| Kernel | Target | Changes |\n|---|---|---|\n";
  KernelDescriber describe(diff);
  std::size_t left = listed.size();
  std::string blocks;
  for (const KernelDiff& kernel : shown) {
    const KernelWords words = describe(kernel);
    const std::string line = kernel_row(words);
    const std::string block = instructions_block(words);
    if (out.size() + blocks.size() + line.size() + block.size() + last_line_bytes > most_bytes)
      break;
    out += line;
    blocks += block;
    --left;
  }
  out += blocks;
  if (left > 0) {
    out += text("\n{} of {} kernels are left out. The JSON lists them all.\n", left, listed.size());
  }
}

}  // namespace

void write_diff_markdown(const Diff& diff, Count top, const Write& write) {
  std::string out = "### GPU kernels\n\n";
  append_gaps(out, "old", diff.before);
  append_gaps(out, "new", diff.after);
  out += text("**{}**\n\n", conclusion_of(diff));
  append_side(out, "Old", diff.before, nullptr);
  append_side(out, "New", diff.after, &diff.before);
  append_targets(out, diff);
  append_kernels(out, diff, top);
  write(out);
}

}  // namespace tilework::inspect
