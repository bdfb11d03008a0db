#include "inspect/output/csv.h"

#include "inspect/output/plain_text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

bool starts_formula(std::string_view field) {
  const std::size_t first = field.find_first_not_of(' ');
  if (first == std::string_view::npos) return false;
  const char c = field[first];
  return c == '=' || c == '+' || c == '-' || c == '@';
}

void append_text(std::string& out, std::string_view raw) {
  const bool formula = starts_formula(raw);
  if (!formula && plain_prefix<'"', ',', ';'>(raw) == raw.size()) {
    out += raw;
    return;
  }
  out += formula ? "\"'" : "\"";
  std::string shown;
  if (plain_prefix<>(raw) < raw.size()) raw = shown = escaped(raw);
  for (std::size_t at = 0; (at = raw.find_first_of("\";")) != std::string_view::npos;) {
    const char mark = raw[at];
    out += raw.substr(0, at + 1);
    raw.remove_prefix(at + 1);
    // A spreadsheet that splits at semicolons starts a cell there, quotes or no quotes.
    if (mark == '"') {
      out += '"';
    } else if (starts_formula(raw) || raw.starts_with('"')) {
      out += '\'';
    }
  }
  out.append(raw).push_back('"');
}

}  // namespace

void append_csv_heading(std::string& out, std::span<const Column* const> columns) {
  for (const Column* column : columns) out.append(column->name).push_back(',');
  out.back() = '\n';
}

void append_csv_row(std::string& out, const Row& row, std::span<const Column* const> columns) {
  thread_local std::string scratch;
  for (const Column* column : columns) {
    const Cell cell = column->read(row, scratch);
    if (const auto* number = std::get_if<std::uint64_t>(&cell)) {
      append_number(out, *number);
    } else if (const auto* words = std::get_if<std::string_view>(&cell)) {
      append_text(out, *words);
    } else if (const bool* truth = std::get_if<bool>(&cell)) {
      out += *truth ? "true" : "false";
    }
    out += ',';
  }
  out.back() = '\n';
}

}  // namespace tilework::inspect
