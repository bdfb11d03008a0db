#include "inspect/render/overview.h"

#include <algorithm>

#include "inspect/render/summary.h"
#include "inspect/render/table.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "inspect/report/places.h"
#include "inspect/report/traits.h"
#include "support/sizes.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::size_t gaps_shown = 5;

std::string range_of(std::vector<std::string> targets) {
  std::ranges::sort(targets, natural_less);
  if (targets.empty()) return std::string(Table::unknown);
  if (targets.size() <= 2) return escaped(join(targets, ", "));
  return escaped(text("{} from {} to {}", targets.size(), targets.front(), targets.back()));
}

}  // namespace

void Overview::add(const FileReport& file) {
  ++files_;
  bytes_ += file.size.value_or(0);
  const std::string name = file.from_folder ? path_within(root_, file.path) : "";
  const Places places(file);
  for (const Object& object : file.objects) {
    if (!is_selected_code(object)) continue;
    const std::string* member = places[object.id].library;
    Library& library = libraries_[member != nullptr ? nested_path(name, *member) : name];
    library.stored += stored_size(object, places[object.id].parent);
    if (object.kernel_count) library.kernels = library.kernels.value_or(0) + *object.kernel_count;
    if (object.target && std::ranges::count(library.targets, *object.target) == 0)
      library.targets.push_back(*object.target);
  }
  for (const TargetSummary& summary : file.targets) {
    const auto same = std::ranges::find_if(targets_, [&](const TargetSummary& other) {
      return other.target == summary.target && other.relocatable == summary.relocatable;
    });
    same == targets_.end() ? targets_.push_back(summary) : add_to(*same, summary);
  }
  for (const std::string& gap : gaps_in(file))
    gaps_.push_back(name.empty() ? gap : text("{}: {}", escaped(name), gap));
}

std::string Overview::render(bool with_kernels, Count width) const {
  std::vector<const std::pair<const std::string, Library>*> order;
  std::uint64_t stored = 0;
  for (const auto& library : libraries_) {
    order.push_back(&library);
    stored += library.second.stored;
  }
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* each) { return each->second.stored; });
  std::string out = text("{}: {}{}, with {} of GPU code in {} libraries\n", escaped(root_),
                         files_ > 1 ? counted(files_, "file") + ", " : "", size_text(bytes_),
                         size_text(stored), order.size());
  Table table({{"GPU CODE", true},
               {"KERNELS", true, TableColumn::Shown::IfAnyKnown},
               {"TARGETS", false, TableColumn::Shown::Always, 1},
               {"LIBRARY"}});
  for (const auto* each : first_of(order, libraries_on_a_screen)) {
    const auto& [name, library] = *each;
    table.add(text("{}\t{}\t{}\t{}\t", size_text(library.stored),
                   library.kernels ? std::to_string(*library.kernels) : std::string(Table::unknown),
                   range_of(library.targets), escaped(name)));
  }
  table.print(width, [&](std::string_view line) { out += line; }, "  ");
  if (order.size() > libraries_on_a_screen)
    out += text("  and {} more\n", order.size() - libraries_on_a_screen);
  for (const std::string& gap : first_of(gaps_, gaps_shown))
    out += text("  Coverage is partial: {}\n", gap);
  if (gaps_.size() > gaps_shown)
    out += text("  and in {} more; see {}\n", gaps_.size() - gaps_shown, option_name("json"));
  std::vector<TargetSummary> targets = targets_;
  sort_by_target(targets);
  return out + '\n' + targets_text(targets, with_kernels, width);
}

}  // namespace tilework::inspect
