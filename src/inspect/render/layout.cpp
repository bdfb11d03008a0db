#include "inspect/render/layout.h"

#include <algorithm>

#include "inspect/render/plain_text.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

using enum TableColumn::Shown;

struct Usual {
  std::string_view name;
  TableColumn::Shown shown = Always;
  int drop_rank = 0;
};

/// In each, the last column is the name.
constexpr std::array usual_for_kernels = std::to_array<Usual>({
    {"file", IfVaried},
    {"target"},
    {"kind", IfVaried, 3},
    {"entry", IfVaried},
    {"relocatable", IfVaried, 4},
    {"registers"},
    {"sgpr", IfAnyKnown, 5},
    {"shared_bytes"},
    {"launch_shared_bytes", IfAnyKnown},
    {"private_bytes", Always, 1},
    {"spills", Always, 2},
    {"occupancy", IfAnyKnown, 8},
    {"limited_by", IfAnyKnown, 9},
    {"code_bytes", Always, 6},
    {"parameter_count", Always, 7},
    {"demangled"},
});
constexpr std::array usual_for_objects = std::to_array<Usual>({
    {"file", IfVaried},
    {"id"},
    {"kind"},
    {"target"},
    {"relocatable", IfVaried, 2},
    {"compression", Always, 3},
    {"encoded_size"},
    {"decoded_size", Always, 1},
    {"kernel_count", IfAnyKnown},
    {"inspection", Always, 4},
    {"sha256", IfAnyKnown},
    {"name", IfAnyKnown},
});

void add(Layout& layout, const Column& column, const Usual& usual = {}) {
  if (std::ranges::count(layout.columns, &column) > 0) return;
  layout.columns.push_back(&column);
  layout.table.push_back({to_upper(column.heading.empty() ? column.name : column.heading),
                          !column.unit.empty(), usual.shown, usual.drop_rank});
}

}  // namespace

Layout layout_of(const Presentation& presentation, const Column* sorted) {
  const View view = presentation.view;
  Layout layout;
  for (const std::string& field : presentation.fields) add(layout, find_column(view, field));
  if (!layout.columns.empty() || presentation.format == Format::Json) return layout;
  if (presentation.format == Format::Csv || view == View::Summary) {
    for (const Column& column : columns_of(view)) {
      if (column.name != "demangled" || presentation.demangle) add(layout, column);
    }
    return layout;
  }
  const std::span<const Usual> usual =
      view == View::Kernels ? std::span<const Usual>(usual_for_kernels) : usual_for_objects;
  for (const Usual& each : usual) {
    const Column& column = find_column(view, each.name);
    if (&each == &usual.back() && sorted != nullptr) add(layout, *sorted);
    add(layout, column, &column == sorted ? Usual{} : each);
  }
  return layout;
}

void append_table_row(TextBuffer& out, const Row& row, std::span<const Column* const> columns) {
  thread_local TextBuffer scratch;
  for (const Column* column : columns) {
    const Cell cell = column->read(row, scratch);
    if (const auto* number = std::get_if<std::uint64_t>(&cell)) {
      out << *number << column->unit;
    } else if (const auto* words = std::get_if<std::string_view>(&cell)) {
      plain_prefix<>(*words) == words->size() ? out << *words : out << escaped(*words);
    } else if (const bool* truth = std::get_if<bool>(&cell)) {
      out << (*truth ? "yes" : "no");
    } else {
      out << Table::unknown;
    }
    out << '\t';
  }
}

}  // namespace tilework::inspect
