// Puts the page together from its template, its style, its scripts and a report's data.
#include <algorithm>

#include "inspect/render/html/data.h"
#include "inspect/render/html/embedding.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "support/files.h"
#include "support/overwriting.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view page =
#include "page.html.inc"
    ;

constexpr std::string_view style =
#include "page.css.inc"
    ;

// They share one scope, and the last one starts the rest.
constexpr std::string_view script =
#include "controls.js.inc"
#include "data.js.inc"
#include "query.js.inc"
#include "show.js.inc"
#include "squarify.js.inc"
#include "summary.js.inc"
#include "table.js.inc"
#include "tiles.js.inc"
#include "tooltip.js.inc"
#include "treemap.js.inc"
#include "view.js.inc"

#include "main.js.inc"
    ;

constexpr std::array default_nesting{Grouping::File, Grouping::Member, Grouping::Target,
                                     Grouping::Family, Grouping::Kernel};

/// Allows the page's own style and script, and neither a request nor markup made from a string.
std::string policy() {
  return text(
      "default-src 'none'; style-src {}; script-src {}; base-uri 'none'; form-action 'none'; "
      "require-trusted-types-for 'script'; trusted-types 'none'",
      html::hash_source(style), html::hash_source(script));
}

}  // namespace

void write_html(const SizeReport& report, std::span<const Grouping> by, const Write& write) {
  TextBuffer data;
  html::append_page_data(data, report, by.empty() ? default_nesting : by);
  std::string_view rest = page;
  const auto fill = [&](std::string_view slot, std::string_view content) {
    const std::size_t at = rest.find(slot);
    write(rest.substr(0, at));
    write(content);
    rest.remove_prefix(at + slot.size());
  };
  fill("{policy}", policy());
  fill("{style}", style);
  fill("{data}", html::embedded_json(data.view()));
  fill("{script}", script);
  write(rest);
}

void save_html(const SizeReport& report, std::span<const Grouping> by,
               const std::filesystem::path& path) {
  if (path.empty()) refuse("the page's file name is empty");
  for (const FileReport& file : report.files) {
    // In a folder, it is the page from an earlier run.
    if (file.from_folder && has_no_code(file)) continue;
    if (std::error_code ignored; std::filesystem::equivalent(path, file.path, ignored))
      refuse("writing {} would replace {}", path.string(), file.path);
  }
  require_replaceable(
      path, {".html", [](std::string_view start) { return start.starts_with("<!doctype html>"); }});
  if (std::ranges::none_of(report.files,
                           [](const FileReport& file) { return file.size.has_value(); }))
    return;
  std::string whole;
  write_html(report, by, [&](std::string_view piece) { whole += piece; });
  write_file(path, whole);
}

}  // namespace tilework::inspect
