#include "inspect/analyses/diff/instructions.h"

#include <algorithm>

#include "inspect/analyses/diff/disassembly.h"
#include "inspect/analyses/diff/edit_script.h"
#include "inspect/formats/amd/code_object.h"
#include "inspect/io/threads.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "support/unicode.h"
#include "tilework/saved.h"

namespace tilework::inspect {
namespace {

/// A device function may lie within a kernel's section, which is what nvdisasm lists.
std::string symbol_of(const Kernel& kernel) {
  constexpr std::string_view prefix = ".text.";
  const std::string_view section =
      kernel.location.section ? kernel.location.section->name.value_or("") : "";
  return std::string(kernel.kind() == Kind::Cubin && section.starts_with(prefix)
                         ? section.substr(prefix.size())
                         : code_symbol_of(kernel));
}

std::vector<Listing> listings_of(const DiffSide& side, std::span<const KernelPlace> places,
                                 Paths paths, Options options) {
  std::map<std::pair<std::size_t, std::string>, std::vector<std::size_t>> by_payload;
  for (std::size_t i = 0; i < places.size(); ++i)
    by_payload[{places[i].file, side[places[i]].object_id}].push_back(i);
  std::vector<Listing> listings(places.size());
  std::size_t file = 0;
  std::size_t done = 0;
  std::optional<Error> failure;
  std::atomic<bool> has_failed = false;
  const auto prepare = [&](const Object& object, std::string_view bytes,
                           std::span<const Kernel> /*none*/) -> std::function<void()> {
    const auto found = by_payload.find({file, object.id});
    if (found == by_payload.end() || has_failed) return {};
    std::vector<std::string> symbols;
    for (const std::size_t i : found->second) symbols.push_back(symbol_of(side[places[i]]));
    try {
      const auto all = disassemble(object.kind, bytes, symbols, options);
      for (std::size_t i = 0; i < symbols.size(); ++i)
        listings[found->second[i]] = all.at(symbols[i]);
      return [&] { ++done; };
    } catch (const Error& error) {
      has_failed = true;
      return [&, failed = Error(
                     text("{}: {} {}: {}", escaped(side.files[file].path), to_string(object.kind),
                          object.id, error.diagnostics().front().message),
                     error.kind())] { failure = failure.value_or(failed); };
    }
  };
  options.kernels = false;
  options.filter.name.reset();
  visit_files(paths, options,
              {.prepare = prepare, .end = [&](FileReport&& /*report*/) { ++file; }});
  stop_if_interrupted(options);
  if (failure) throw Error(*failure);
  if (done != by_payload.size()) fail("the files changed while they were being compared");
  return listings;
}

}  // namespace

void require_binaries(Paths paths) {
  for (const std::filesystem::path& path : paths) {
    if (std::error_code ignored; std::filesystem::is_other(path, ignored) || is_saved_report(path))
      refuse("{} needs the binaries themselves, and {} is a saved report or a pipe",
             option_name("instructions"), escaped(path.string()));
  }
}

void add_instructions(Diff& diff, Paths before, Paths after, const Options& options, Count top) {
  std::vector<KernelDiff*> changed;
  std::vector<KernelPlace> old_places;
  std::vector<KernelPlace> new_places;
  for (std::size_t i = 0; i < first_of(diff.kernels, top).size(); ++i) {
    KernelDiff& kernel = diff.kernels[i];
    if (std::ranges::count(kernel.changes, Fact::Instructions, &FactChange::fact) == 0) continue;
    changed.push_back(&kernel);
    old_places.push_back(*kernel.before);
    new_places.push_back(*kernel.after);
  }
  if (changed.empty()) return;
  const std::vector<Listing> old_code = listings_of(diff.before, old_places, before, options);
  const std::vector<Listing> new_code = listings_of(diff.after, new_places, after, options);
  for_each_index(changed.size(), [&](std::size_t i) {
    stop_if_interrupted(options);
    changed[i]->instructions = {old_code[i].mix, new_code[i].mix,
                                hunks_between(old_code[i].instructions, new_code[i].instructions)};
  });
}

}  // namespace tilework::inspect
