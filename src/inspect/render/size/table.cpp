// A size report as tables for people.
#include <algorithm>

#include "inspect/render/size/writers.h"
#include "inspect/render/table.h"
#include "inspect/report/order.h"
#include "support/options.h"
#include "support/sizes.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t usual_duplicates = 5;

class TableWriter {
 public:
  TableWriter(const SizeReport& report, const SizePresentation& presentation, const Sizes& total,
              const Write& write)
      : report_(report), presentation_(presentation), total_(total), write_(write) {}

  void write(std::span<const Grouping> by, const SizeGroup& total) {
    Table tree =
        table({{"KERNELS", true, TableColumn::Shown::IfAnyKnown, 3},
               {to_upper(join(by, " / ", [](Grouping each) { return to_string(each); }))}});
    const SizeGroup sum{.name = "total", .size = total.size, .kernels = total.kernels};
    const bool is_overview = by.front() == Grouping::Library;
    if (is_overview) add_rows(tree, sum, 0);
    for (const SizeGroup& child : total.children) add_rows(tree, child, 0);
    if (!is_overview) add_rows(tree, sum, 0);
    tree.print(presentation_.width, write_);
    write_targets();
    write_duplicates();
    write_others();
    write_modes();
    if (any_estimate_)
      write_("\n~ marks an estimate: a share of bytes that were compressed together.\n");
  }

 private:
  bool is_packed() const { return total_.unpacked != total_.stored; }

  /// The columns of sizes, and then these.
  Table table(std::vector<TableColumn> rest) const {
    using enum TableColumn::Shown;
    rest.insert(rest.begin(), {{"STORED", true},
                               {"SHARE", true, Always, 1},
                               {"UNPACKED", true, IfAnyKnown, 4},
                               {"DECODED", true, Always, 2}});
    return Table(std::move(rest));
  }

  std::string marked(std::uint64_t bytes, bool estimated) {
    any_estimate_ |= estimated;
    return (estimated ? "~" : "") + size_text(bytes);
  }

  std::string cells(const Sizes& size) {
    const double share = 100.0 * static_cast<double>(size.stored) /
                         static_cast<double>(std::max<std::uint64_t>(total_.stored, 1));
    return text(
        "{}\t{:.1f}%\t{}\t{}\t", marked(size.stored, size.stored_estimated), share,
        is_packed() ? marked(size.unpacked, size.unpacked_estimated) : std::string(Table::unknown),
        size_text(size.decoded));
  }

  void add_rows(Table& tree, const SizeGroup& group, std::size_t depth) {
    tree.add(text("{}{}\t{}{}\t", cells(group.size),
                  group.kernels > 0 ? std::to_string(group.kernels) : "",
                  std::string(2 * depth, ' '), escaped(group.name)));
    // A file with no GPU code has nothing more to say.
    const auto is_plain = [](const SizeGroup& child) {
      return child.kernels == 0 &&
             std::ranges::count(std::array{"host", "headers", "[host]", "[headers]"}, child.name) >
                 0;
    };
    if (std::ranges::all_of(group.children, is_plain)) return;
    for (const SizeGroup& child : group.children) add_rows(tree, child, depth + 1);
  }

  void write_targets() {
    if (report_.targets.empty()) return;
    write_("\nDropping a target would save:\n");
    Table rows = table({{"OBJECTS", true, TableColumn::Shown::Always, 3}, {"TARGET"}, {"KIND"}});
    for (const TargetSaving& each : report_.targets)
      rows.add(text("{}{}\t{}\t{}\t", cells(each.saving), each.objects, escaped(each.target),
                    to_string(each.kind)));
    rows.print(presentation_.width, write_);
  }

  void write_duplicates() {
    const std::vector<Duplicate>& all = report_.duplicates;
    if (all.empty()) {
      if (!report_.targets.empty()) write_("\nNo kernel is stored more than once for a target.\n");
      return;
    }
    const Sizes saving = report_.duplicated();
    write_(
        text("\n{} stored more than once for a target. Dropping identical copies would save {}:\n",
             all.size() == 1 ? "1 kernel is" : text("{} kernels are", all.size()),
             marked(saving.stored, saving.stored_estimated)));
    Table rows = table({{"COPIES", true},
                        {"DISTINCT", true},
                        {"TARGET"},
                        {"KIND", false, TableColumn::Shown::Always, 3},
                        {"NAME"}});
    const std::size_t shown = std::min(all.size(), presentation_.top.value_or(usual_duplicates));
    for (const Duplicate& each : std::span(all).first(shown)) {
      rows.add(text("{}{}\t{}\t{}\t{}\t{}\t", cells(each.saving), each.copies.size(), each.distinct,
                    escaped(each.target.value_or("-")), to_string(each.kind),
                    escaped(demangle(each.name))));
    }
    rows.print(presentation_.width, write_);
    if (shown < all.size())
      write_(text("and {} more; see {} or {}\n", all.size() - shown, option_name("top"),
                  option_name("json")));
  }

  void write_others() {
    Table rows = table({{"WHAT"}});
    bool any = false;
    for (const Saving& saving : other_savings(report_)) {
      if (saving.size.decoded == 0) continue;
      any = true;
      rows.add(text("{}{}\t", cells(saving.size), saving.words));
    }
    if (any) write_("\nThese could go too:\n");
    rows.print(presentation_.width, write_);
    if (report_.equal_code.empty()) return;
    write_("\nKernels with equal code under different names:\n");
    Table equal = table({{"NAMES", true}, {"TARGET"}, {"FIRST NAME"}});
    for (const EqualCode& each :
         first_of(report_.equal_code, presentation_.top.value_or(usual_duplicates))) {
      equal.add(text("{}{}\t{}\t{}\t", cells(each.saving), each.names.size(),
                     escaped(each.target.value_or("-")), escaped(demangle(each.names.front()))));
    }
    equal.print(presentation_.width, write_);
  }

  void write_modes() {
    if (report_.recompression == Recompression::None) {
      if (std::ranges::any_of(report_.targets, [](const TargetSaving& each) {
            return each.target.starts_with("sm_");
          }))
        write_(text("\n{} tells what each of nvcc's compression settings would save.\n",
                    option_name("compress_modes")));
      return;
    }
    if (report_.compress_modes.empty())
      return write_("\nThere is no fatbin for nvcc to compress.\n");
    write_(text("\nThe cubins and PTX in fatbins, {}under each of nvcc's settings:\n",
                is_packed() ? "unpacked, " : ""));
    Table rows({{"SIZE", true}, {"SAVING", true}, {"FLAGS"}});
    for (const ModeSize& each : report_.compress_modes) {
      const char* mark = each.estimated ? "~" : "";
      rows.add(text("{}{}\t{}{}{}\t--compress-mode={}{}\t", mark, size_text(each.bytes), mark,
                    each.saving < 0 ? "-" : "", size_text(std::abs(each.saving)), each.mode,
                    each.all ? " -Xfatbin=-compress-all" : ""));
    }
    rows.print(presentation_.width, write_);
    if (std::ranges::any_of(report_.compress_modes, &ModeSize::estimated))
      write_(text("Those with ~ are from a sample; {} compresses everything.\n",
                  option_name("compress_modes", "all")));
  }

  const SizeReport& report_;
  const SizePresentation& presentation_;
  Sizes total_;
  const Write& write_;
  bool any_estimate_ = false;
};

}  // namespace

void write_size_table(const SizeReport& report, std::span<const Grouping> by,
                      const SizeGroup& total, const SizePresentation& presentation,
                      const Write& write) {
  TableWriter(report, presentation, total.size, write).write(by, total);
}

}  // namespace tilework::inspect
