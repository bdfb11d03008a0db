// What pruning did, as tables or JSON.
#include "tilework/prune.h"

#include "inspect/render/json_members.h"
#include "inspect/render/table.h"
#include "inspect/report/fields.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "support/sizes.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

using Shown = TableColumn::Shown;

std::string name_cell(const std::string& name) {
  return name.empty() ? std::string(Table::unknown) : escaped(name);
}

void write_json(const PruneResult& result, const Write& write) {
  TextBuffer out;
  Members json(out);
  json("schema", json_schema)("input", result.input.string())("output", result.output.string());
  json("keep", result.cards)("bytes_before", result.before)("bytes_after", result.after);
  const auto name_of = [](const std::string& name) { return name.empty() ? Text() : name; };
  append_json_lines(json.key("pruned"), write, result.pruned, [&](const PrunedFile& file) {
    Members{out}("member", name_of(file.name))("bytes_before", file.before)("bytes_after",
                                                                            file.after)
        .close();
  });
  append_json_lines(json.key("left"), write, result.left, [&](const UnprunedCode& code) {
    Members{out}("member", name_of(code.name))("payloads", code.payloads)("bytes", code.bytes)(
        "reason", code.reason)
        .close();
  });
  append_json_lines(json.key("warnings"), write, result.outcome.diagnostics,
                    [&](const Diagnostic& warning) {
                      Members{out}("file", warning.file)("message", warning.message).close();
                    });
  json.close();
  write((out << '\n').view());
}

void write_rest(std::size_t count, std::uint64_t top, const Write& write) {
  if (count > top)
    write(text("  and {} more; see {} or {}\n", count - top, option_name("top"),
               option_name("json")));
}

}  // namespace

void write_prune(const PruneResult& result, const PrunePresentation& presentation,
                 const Write& write) {
  if (presentation.json) return write_json(result, write);
  const double share = 100 - 100.0 * static_cast<double>(result.after) /
                                 static_cast<double>(std::max<std::uint64_t>(result.before, 1));
  write(text("{}: {} -> {} ({:.0f}% smaller), for {}\n", escaped(result.output.string()),
             size_text(result.before), size_text(result.after), std::max(share, 0.0),
             escaped(join(result.cards, ", "))));
  Table pruned({{"BEFORE", true}, {"AFTER", true}, {"FILE"}});
  for (const PrunedFile& file : first_of(result.pruned, presentation.top)) {
    if (!file.name.empty())
      pruned.add(
          text("{}\t{}\t{}\t", size_text(file.before), size_text(file.after), escaped(file.name)));
  }
  pruned.print(presentation.width, write, "  ");
  write_rest(result.pruned.size(), presentation.top, write);

  std::vector<std::pair<std::string_view, std::vector<const UnprunedCode*>>> reasons;
  for (const UnprunedCode& code : result.left) {
    auto same =
        std::ranges::find(reasons, code.reason, [](const auto& each) { return each.first; });
    if (same == reasons.end()) same = reasons.insert(same, {code.reason, {}});
    same->second.push_back(&code);
  }
  for (const auto& [reason, all] : reasons) {
    std::uint64_t bytes = 0;
    for (const UnprunedCode* code : all) bytes += code->bytes;
    write(text("\n{} for other cards stays, since {}:\n", size_text(bytes), escaped(reason)));
    Table left({{"SIZE", true}, {"PAYLOADS", true}, {"FILE", false, Shown::IfAnyKnown}});
    for (const UnprunedCode* code : first_of(all, presentation.top))
      left.add(text("{}\t{}\t{}\t", size_text(code->bytes), code->payloads, name_cell(code->name)));
    left.print(presentation.width, write, "  ");
    write_rest(all.size(), presentation.top, write);
  }
}

}  // namespace tilework::inspect
