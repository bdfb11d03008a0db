// The result of an audit as tables for people.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "inspect/render/audit/writers.h"
#include "inspect/render/table.h"
#include "inspect/report/demangle.h"
#include "inspect/report/kernel_names.h"
#include "inspect/report/messages.h"
#include "inspect/report/places.h"

namespace tilework::inspect::audit {
namespace {

using Shown = TableColumn::Shown;

std::string cell(const Text& words) { return (words ? escaped(*words) : "-") + '\t'; }
std::string cell(Count number) { return (number ? std::to_string(*number) : "-") + '\t'; }
std::string cell_if_any(std::uint64_t count) { return cell(count > 0 ? Count(count) : Count()); }

constexpr std::array answers{"native", "via JIT", "unknown", "no"};
constexpr std::array cause_words{"the library has no code for this card",
                                 "these have no version for this card", "these cannot be launched"};

std::string answer_of(const LibraryVerdict& library) {
  if (library.cause == Cause::NoCode) return "no code";
  if (library.failing > 0) return text("no ({})", library.failing);
  if (library.runs == Runs::No && library.waived > 0) return "waived";
  return answers.at(static_cast<std::size_t>(library.runs));
}

std::string verdict_row(const Verdict& verdict) {
  const std::optional<OldestDriver>& oldest = verdict.oldest_driver;
  Text driver;
  if (oldest) driver = oldest->driver.value_or("unknown");
  if (oldest && oldest->cuda) *driver += text(" (CUDA {})", *oldest->cuda);
  return cell(verdict.card == verdict.target ? Text() : verdict.card) + cell(verdict.target) +
         cell(Text(answers.at(static_cast<std::size_t>(verdict.runs)))) + cell(verdict.native) +
         cell(verdict.jit) + cell(verdict.failing) + cell_if_any(verdict.unknown) +
         cell_if_any(verdict.waived) + cell_if_any(verdict.optional) + cell(driver) +
         cell(oldest ? oldest->because : Text());
}

/// Findings that are told of under one heading.
using Section = std::vector<const Finding*>;

bool is_per_card(const Finding& finding) {
  return finding.check == Check::RunsOn || finding.check == Check::Driver;
}

std::vector<Section> sections_of(const Result& result) {
  std::vector<Section> sections;
  std::map<std::tuple<Status, Check, std::optional<Gap>, Text, std::optional<Cause>>, std::size_t>
      places;
  for (const Finding& finding : result.findings) {
    const auto [place, is_new] = places.try_emplace(
        {finding.status, finding.check, finding.gap, is_per_card(finding) ? finding.target : Text(),
         finding.status == Status::Waived ? std::nullopt : finding.cause},
        sections.size());
    if (is_new) sections.emplace_back();
    sections[place->second].push_back(&finding);
  }
  return sections;
}

class Printer {
 public:
  Printer(const Result& result, const Style& style, const Write& write)
      : result_(result), style_(style), write_(write) {}

  void print() {
    print_verdicts();
    print_libraries();
    for (const Section& section : sections_of(result_)) {
      if (section.front()->status != Status::Optional || style_.all) print(section);
    }
    if (result_.count(Status::Optional) > 0 && !style_.all) {
      start_paragraph();
      print_wrapped(text("Optional kernels are variants for other cards, which the host code is "
                         "taken not to launch; {} lists their containers.",
                         option_name("all")),
                    "");
    }
    if (!result_.notes.empty()) start_paragraph();
    for (const std::string& note : result_.notes) print_wrapped("note: " + escaped(note), "");
    std::vector<std::string> parts;
    for (const Status status : statuses) {
      if (const std::uint64_t count = result_.count(status);
          count > 0 && status != Status::Optional)
        parts.push_back(status == Status::Failed ? counted(count, "finding")
                                                 : text("{} {}", count, to_string(status)));
    }
    if (result_.passed()) parts.insert(parts.begin(), "no findings");
    if (result_.budgeted_kernels > 0)
      parts.push_back(counted(result_.budgeted_kernels, "kernel") + " measured");
    start_paragraph();
    print_wrapped(text("{}: {}", result_.passed() ? "passed" : "FAILED", join(parts, ", ")), "");
  }

 private:
  void start_paragraph() {
    if (std::exchange(started_, true)) write_("\n");
  }

  void print_wrapped(std::string_view words, std::string indent) const {
    const std::string hanging = indent + "    ";
    while (!words.empty()) {
      const std::uint64_t width = style_.width.value_or(UINT64_MAX);
      const std::uint64_t room = width - std::min<std::uint64_t>(width, indent.size());
      std::size_t end = words.size() <= room ? words.size() : words.rfind(' ', room);
      if (end == std::string_view::npos) end = std::ranges::find(words, ' ') - words.begin();
      write_(text("{}{}\n", std::exchange(indent, hanging), words.substr(0, end)));
      words.remove_prefix(std::min(end + 1, words.size()));
    }
  }

  void print_verdicts() {
    if (result_.targets.empty()) return;
    Table table({{"CARD", false, Shown::IfAnyKnown},
                 {"TARGET"},
                 {"RUNS"},
                 {"NATIVE", true, Shown::Always, 2},
                 {"JIT", true, Shown::Always, 3},
                 {"FAIL", true, Shown::Always, 1},
                 {"UNKNOWN", true, Shown::IfAnyKnown, 1},
                 {"WAIVED", true, Shown::IfAnyKnown, 1},
                 {"OPTIONAL", true, Shown::IfAnyKnown, 1},
                 {"OLDEST DRIVER", false, Shown::IfAnyKnown},
                 {"BECAUSE OF", false, Shown::IfAnyKnown}});
    for (const Verdict& verdict : result_.targets) table.add(verdict_row(verdict));
    start_paragraph();
    table.print(style_.width, write_);
  }

  /// A row for each library, those that fail first and then the largest, and a column for each
  /// card.
  void print_libraries() {
    struct Row {
      bool fails = false;
      std::uint64_t kernels = 0;
      std::vector<std::string> cells;
    };
    std::map<std::pair<std::string, Text>, Row> rows;
    std::vector<TableColumn> columns;
    for (const Verdict& verdict : result_.targets) {
      if (verdict.implied) continue;
      for (const LibraryVerdict& library : verdict.libraries) {
        Row& row = rows[{library.path, library.member}];
        row.fails |= library.runs > Runs::Jit;
        row.kernels = std::max(row.kernels,
                               library.native + library.jit + library.failing + library.optional);
        row.cells.resize(result_.targets.size(), "-");
        row.cells[columns.size()] = answer_of(library);
      }
      columns.push_back({escaped(verdict.card)});
    }
    if (rows.size() < 2) return;
    std::string folder = common_folder(rows.begin()->first.first, rows.rbegin()->first.first);
    std::vector<std::pair<std::string, Row>> order;
    for (auto& [place, row] : rows) {
      const std::string file = path_within(folder, place.first);
      order.emplace_back(
          place.second ? nested_path(result_.files.size() > 1 ? file : "", *place.second) : file,
          std::move(row));
    }
    std::ranges::stable_sort(order, std::greater(), [](const auto& each) {
      return std::pair(each.second.fails, each.second.kernels);
    });
    const std::size_t cards = columns.size();
    columns.push_back({"LIBRARY"});
    Table table(std::move(columns));
    const std::size_t shown =
        style_.all ? order.size() : std::min<std::uint64_t>(order.size(), style_.top);
    for (const auto& [name, row] : std::span(order).first(shown))
      table.add(join(std::span(row.cells).first(cards), "\t") + '\t' + cell(name));
    start_paragraph();
    table.print(style_.width, write_);
    if (shown < order.size())
      write_(text("... and {} more; see {}\n", order.size() - shown, option_name("all")));
  }

  /// The member, and the file unless it is the only one and the finding is about a part of it.
  Text place_of(const Finding& finding) const {
    const bool is_plain = result_.files.size() == 1 && finding.path == result_.files[0].path;
    if (!finding.path || (is_plain && (finding.name || finding.member))) return finding.member;
    return finding.member ? text("{}/{}", *finding.path, *finding.member) : finding.path;
  }

  static std::string heading_of(const Section& section) {
    const Finding& first = *section.front();
    std::string heading = text("{}: {}", to_string(first.status), to_string(first.check));
    if (is_per_card(first) && first.target) heading += ' ' + escaped(*first.target);
    const bool all_kernels =
        std::ranges::all_of(section, [](const Finding* f) { return f->name.has_value(); });
    if (first.status == Status::Optional)
      return heading + ", " + counted(section.size(), "container");
    heading += ", " + counted(section.size(), all_kernels ? "kernel" : "finding");
    if (is_per_card(first) && all_kernels) {
      std::set<std::pair<std::string_view, std::string_view>> containers;
      for (const Finding* finding : section)
        containers.emplace(*finding->path, *finding->object_id);
      heading += " in " + counted(containers.size(), "container");
    }
    if (first.cause && first.status != Status::Waived)
      heading += text("; {}", cause_words.at(static_cast<std::size_t>(*first.cause)));
    if (!first.gap) return heading;
    const std::string_view gap = to_string(*first.gap);
    return heading + (first.status == Status::Failed
                          ? text("; unknown, and passes only with {}", option_name("allow", gap))
                          : text("; unknown ({})", gap));
  }

  static bool has_row(const Finding& finding) { return finding.name || finding.value; }

  void print_causes(const Section& section) const {
    std::vector<std::pair<std::string, std::uint64_t>> causes;
    std::map<std::string, std::size_t> places;
    for (const Finding* finding : section) {
      const Text place = has_row(*finding) ? Text() : place_of(*finding);
      std::string cause = finding->waiver.value_or((place ? *place + ": " : "") + finding->message);
      const auto [found, is_new] = places.try_emplace(cause, causes.size());
      if (is_new) causes.emplace_back(std::move(cause), 0);
      ++causes[found->second].second;
    }
    std::ranges::stable_sort(causes, std::greater(),
                             [](const auto& cause) { return cause.second; });
    const std::size_t shown =
        std::min<std::uint64_t>(causes.size(), std::max<std::uint64_t>(style_.top, 1));
    for (const auto& [cause, count] : std::span(causes).first(shown)) {
      const bool is_counted = causes.size() > 1 && (count > 1 || has_row(*section.front()));
      print_wrapped(escaped(cause) + (is_counted ? text(" ({})", count) : ""), "  ");
    }
    print_rest(causes.size() - shown, "more cause");
  }

  void print_rest(std::size_t count, std::string_view noun) const {
    if (count > 0)
      print_wrapped(text("... and {}; see {} or {}", counted(count, noun), option_name("top"),
                         option_name("json")),
                    "  ");
  }

  void print_rows(const Section& section) {
    const Finding& first = *section.front();
    const bool per_card = is_per_card(first);
    Table table({{"TARGET", false, Shown::IfAnyKnown},
                 {first.check == Check::FileSize ? "BYTES" : to_upper(to_string(first.check)), true,
                  Shown::IfAnyKnown},
                 {"LIMIT", true, Shown::IfAnyKnown},
                 {"BASELINE", true, Shown::IfAnyKnown},
                 {per_card ? "CONTAINER" : "ID", false, Shown::IfAnyKnown, 2},
                 {"IN", false, Shown::IfAnyKnown, first.name ? 1 : 0},
                 {"NAME", false, Shown::IfAnyKnown}});
    std::size_t rows = 0;
    for (const Finding* finding : section) {
      if (!has_row(*finding) || ++rows > style_.top) continue;
      table.add(cell(per_card ? Text() : finding->target) + cell(finding->value) +
                cell(finding->limit) + cell(finding->baseline) +
                cell(per_card ? finding->object_id : finding->kernel_id) +
                cell(place_of(*finding)) +
                cell(finding->name ? demangler_(stable_name(*finding->name).name) : Text()));
    }
    table.print(style_.width, write_, "  ");
    print_rest(rows - std::min<std::uint64_t>(rows, style_.top),
               first.name ? "more kernel" : "more file");
  }

  void print(const Section& section) {
    start_paragraph();
    print_wrapped(heading_of(section), "");
    print_causes(section);
    if (section.front()->status == Status::Failed || style_.all) print_rows(section);
  }

  const Result& result_;
  const Style& style_;
  const Write& write_;
  Demangler demangler_;
  bool started_ = false;
};

}  // namespace

void write_table(const Result& result, const Style& style, const Write& write) {
  Printer(result, style, write).print();
}

void write(const Result& result, const Style& style, const Write& write) {
  (style.json ? write_json : write_table)(result, style, write);
}

}  // namespace tilework::inspect::audit
