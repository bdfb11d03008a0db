// Chooses the groups that a size report shows, and its form.
#include <algorithm>

#include <utility>
#include "inspect/render/overview.h"
#include "inspect/render/size/writers.h"
#include "inspect/report/places.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t usual_rows = 20;

bool is_package(const FileReport& file) {
  const auto is_member = [](const Object& object) { return object.kind == Kind::Member; };
  return file.format != "ar" && (std::ranges::any_of(file.objects, is_member) ||
                                 std::ranges::any_of(file.other_members, is_member));
}

/// Whether there are too many files or libraries to divide each further on one screen.
bool is_many(const SizeReport& report) {
  const SizeGroup all = report.group(std::array{Grouping::Library});
  return report.files.size() > libraries_on_a_screen ||
         std::cmp_greater(std::ranges::count_if(
                              all.children, [](const SizeGroup& each) { return each.kernels > 0; }),
                          most_libraries_in_detail);
}

/// What every name starts with says nothing.
void shorten_names(SizeGroup& total, const SizeReport& report) {
  std::string start = report.files.front().path;
  for (const FileReport& file : report.files) {
    if (report.files.size() > 1) start = common_folder(start, file.path);
  }
  for (SizeGroup& library : total.children) {
    std::string& name = library.name = path_within(start, library.name);
    if (report.files.size() == 1 && name.starts_with('(')) name = name.substr(1, name.size() - 2);
  }
}

std::vector<Grouping> usual_groupings(const SizeReport& report) {
  std::vector<Grouping> by;
  if (report.files.size() > 1) by.push_back(Grouping::File);
  // A static library has too many members to say much, but a wheel's are what its size is about.
  if (std::ranges::any_of(report.files, is_package)) by.push_back(Grouping::Member);
  by.push_back(Grouping::Part);
  return by;
}

/// Past the first `top` children, the rest become one, so that they still add up.
void prune(SizeGroup& group, std::uint64_t top) {
  std::vector<SizeGroup>& children = group.children;
  if (children.size() - 1 > top && !children.empty()) {
    SizeGroup rest{.name = text("[{} more]", children.size() - top), .is_label = true};
    for (const SizeGroup& child : std::span(children).subspan(top)) {
      rest.size += child.size;
      rest.kernels += child.kernels;
    }
    children.resize(top);
    children.push_back(std::move(rest));
  }
  for (SizeGroup& child : children) prune(child, top);
}

}  // namespace

std::array<Saving, 4> other_savings(const SizeReport& report) {
  Sizes equal;
  for (const EqualCode& each : report.equal_code) equal += each.saving;
  const Leftovers& left = report.leftovers;
  return {{{"link_inputs", "link inputs left in __nv_relfatbin", left.link_inputs},
           {"device_debug", "debug sections of GPU code", left.device_debug},
           {"host_debug", "debug sections of host code", left.host_debug},
           {"equal_code", "equal code under different names", equal}}};
}

void write_size(const SizeReport& report, const SizePresentation& presentation,
                const Write& write) {
  const bool is_overview = presentation.by.empty() && !presentation.json && is_many(report);
  const std::vector<Grouping> by = is_overview               ? std::vector{Grouping::Library}
                                   : presentation.by.empty() ? usual_groupings(report)
                                                             : presentation.by;
  SizeGroup total = report.group(by);
  if (is_overview) shorten_names(total, report);
  if (presentation.top || !presentation.json)
    prune(total, presentation.top.value_or(is_overview ? libraries_on_a_screen : usual_rows));
  if (presentation.json) return write_size_json(report, by, total, presentation.top, write);
  if (std::ranges::any_of(report.files,
                          [](const FileReport& file) { return file.size.has_value(); }))
    write_size_table(report, by, total, presentation, write);
}

}  // namespace tilework::inspect
