#include "inspect/render/diff/wording.h"

#include <algorithm>

#include "inspect/analyses/diff/facts.h"
#include "inspect/report/kernel_names.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "inspect/report/traits.h"
#include "support/sizes.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::size_t most_parameters = 4;
constexpr std::size_t most_gaps = 5;
constexpr std::size_t most_instructions = 60;
constexpr std::size_t widest_value = 80;
constexpr std::size_t widest_target = 48;
constexpr std::string_view unknown = "unknown";
constexpr std::string_view none = "none";

/// The first of each pair says nothing new if the second has moved by as much.
constexpr std::array<std::pair<Fact, Fact>, 4> echoes{
    {{Fact::Spills, Fact::VgprSpills},
     {Fact::Spills, Fact::SgprSpills},
     {Fact::FrameBytes, Fact::PrivateBytes},
     {Fact::ConstantBytes, Fact::ParameterBytes}}};

using Lines = std::vector<ChangeWords>;

std::string decimal(std::uint64_t number) { return std::to_string(number); }

std::string number_text(Count number) {
  return number ? std::to_string(*number) : std::string(unknown);
}

/// Such as "+16", or with `size_text` "-1.2 kB".
template <typename Show>
std::string difference(std::uint64_t before, std::uint64_t after, const Show& show) {
  return after < before ? '-' + show(before - after) : '+' + show(after - before);
}

template <typename Show>
std::string with_difference(Count before, Count after, const Show& show) {
  if (!after) return "-";
  if (!before || before == after) return show(*after);
  return text("{} ({})", show(*after), difference(*before, *after, show));
}

std::string target_text(const Text& target, Kind kind, bool relocatable) {
  return shortened(escaped(target.value_or("unknown")), widest_target) +
         (is_compiled(kind) ? "" : text(" {}", to_string(kind))) +
         (relocatable ? " (relocatable)" : "");
}

std::string presence_text(Presence presence, bool uncertain) {
  return text("{}{}", presence == Presence::Added ? "added" : "removed", uncertain ? "?" : "");
}

std::string parameter_text(const std::vector<Parameter>& parameters, std::size_t index) {
  if (index >= parameters.size()) return std::string(none);
  const Parameter& parameter = parameters[index];
  const std::string place =
      text("{} B at {}", number_text(parameter.size), number_text(parameter.offset));
  return parameter.type ? text("{} ({})", place, shortened(escaped(*parameter.type), widest_value))
                        : place;
}

void add_parameters(Lines& lines, Fact fact, const Kernel& before, const Kernel& after) {
  const auto parameters_in = [&](const Kernel& kernel) {
    return parameters_of(kernel, fact == Fact::HiddenParameters);
  };
  const std::vector<Parameter> old_list = parameters_in(before);
  const std::vector<Parameter> new_list = parameters_in(after);
  if (!before.parameter_count || !after.parameter_count) {
    return lines.push_back(
        {"parameters", number_text(before.parameter_count), number_text(after.parameter_count)});
  }
  if (fact == Fact::HiddenParameters) {
    // They follow the others, so they move whenever those do.
    return lines.push_back(
        {std::string(label_of(fact)), std::to_string(old_list.size()),
         text("{}{}", new_list.size(), old_list.size() == new_list.size() ? ", moved" : "")});
  }
  std::size_t differing = 0;
  for (std::size_t i = 0; i < std::max(old_list.size(), new_list.size()); ++i) {
    if (i < old_list.size() && i < new_list.size() && same_layout(old_list[i], new_list[i]))
      continue;
    if (++differing <= most_parameters)
      lines.push_back(
          {text("parameter {}", i), parameter_text(old_list, i), parameter_text(new_list, i)});
  }
  if (differing > most_parameters)
    lines.push_back({counted(differing - most_parameters, "more parameter")});
}

/// Splits at the commas that are outside any brackets. Unset for a name that is not mangled.
std::optional<std::vector<std::string>> parameter_types(const Kernel& kernel) {
  const std::string name = demangle(stable_name(kernel.name).name);
  const std::size_t start = without_signature(name).size();
  if (start == name.size()) return std::nullopt;
  std::vector<std::string> types(1);
  int depth = 0;
  for (const char c : std::string_view(name).substr(start + 1, name.size() - start - 2)) {
    depth += static_cast<int>(c == '(' || c == '<') - static_cast<int>(c == ')' || c == '>');
    if (c == ',' && depth == 0) {
      types.emplace_back();
    } else if (c != ' ' || !types.back().empty()) {
      types.back() += c;
    }
  }
  if (types.back().empty()) types.pop_back();
  return types;
}

/// The types at either end that are the same in both are shown as "...".
ChangeWords signature_words(const Kernel& before, const Kernel& after) {
  const auto old_types = parameter_types(before);
  const auto new_types = parameter_types(after);
  std::ptrdiff_t head = 0;
  std::ptrdiff_t tail = 0;
  if (old_types && new_types) {
    const auto [old_rest, new_rest] = std::ranges::mismatch(*old_types, *new_types);
    head = old_rest - old_types->begin();
    tail = std::mismatch(old_types->rbegin(), std::reverse_iterator(old_rest), new_types->rbegin(),
                         std::reverse_iterator(new_rest))
               .first -
           old_types->rbegin();
  }
  const auto shown = [&](const std::optional<std::vector<std::string>>& types) -> std::string {
    if (!types) return "not mangled";
    std::vector<std::string> kept(types->begin() + head, types->end() - tail);
    if (head > 0) kept.insert(kept.begin(), "...");
    if (tail > 0) kept.emplace_back("...");
    return shortened(escaped(text("({})", join(kept, ", "))), widest_value);
  };
  return {std::string(label_of(Fact::Signature)), shown(old_types), shown(new_types)};
}

void add_launch(Lines& lines, const Kernel& before, const Kernel& after) {
  const auto old_terms = launch_terms(before.launch);
  const auto new_terms = launch_terms(after.launch);
  for (std::size_t i = 0; i < old_terms.size(); ++i) {
    if (old_terms[i] == new_terms[i]) continue;
    lines.push_back({std::string(old_terms[i].first),
                     old_terms[i].second.value_or(std::string(none)),
                     new_terms[i].second.value_or(std::string(none))});
  }
}

std::string value_text(Fact fact, Count value, const Kernel& kernel) {
  if (!value) return std::string(fact == Fact::RegisterLimit ? none : unknown);
  if (fact == Fact::DynamicStack) return value > 0U ? "yes" : "no";
  if (fact == Fact::Occupancy)
    return text("{}% ({})", *value, to_string(kernel.occupancy->limited_by));
  return std::to_string(*value);
}

ChangeWords number_words(const FactChange& change, const Kernel& before, const Kernel& after) {
  ChangeWords words{std::string(label_of(change.fact)),
                    value_text(change.fact, change.before, before),
                    value_text(change.fact, change.after, after)};
  if (extent_of(change) > 0 && change.fact != Fact::DynamicStack && change.fact != Fact::Occupancy)
    words.by = difference(*change.before, *change.after, decimal);
  return words;
}

bool is_echo(const FactChange& change, std::span<const FactChange> all) {
  return extent_of(change) > 0 && std::ranges::any_of(all, [&](const FactChange& other) {
           return std::ranges::count(echoes, std::pair(change.fact, other.fact)) > 0 &&
                  extent_of(other) > 0 &&
                  *other.after - *other.before == *change.after - *change.before;
         });
}

Lines changes_in(std::span<const FactChange> changes, const Kernel& before, const Kernel& after) {
  Lines lines;
  for (const FactChange& change : changes) {
    if (change.fact == Fact::Parameters || change.fact == Fact::HiddenParameters) {
      add_parameters(lines, change.fact, before, after);
    } else if (change.fact == Fact::Signature) {
      lines.push_back(signature_words(before, after));
    } else if (change.fact == Fact::Launch) {
      add_launch(lines, before, after);
    } else if (change.fact == Fact::Dependencies) {
      lines.push_back({std::string(label_of(change.fact))});
    } else if (change.fact != Fact::Instructions && !is_echo(change, changes)) {
      lines.push_back(number_words(change, before, after));
    }
  }
  return lines;
}

void add_instructions(KernelWords& words, const InstructionDiff& code) {
  std::size_t left_out = 0;
  for (const InstructionHunk& hunk : code.hunks) {
    if (words.instructions.size() < most_instructions)
      words.instructions.push_back(text("@@ -{} +{} @@", hunk.before, hunk.after));
    for (const std::string& line : hunk.lines) {
      if (words.instructions.size() <= most_instructions) {
        words.instructions.push_back(shortened(escaped(line), 2 * widest_value));
      } else if (!line.starts_with(' ')) {
        ++left_out;
      }
    }
  }
  if (left_out > 0)
    words.instructions.push_back(text("@@ {} in the JSON @@", counted(left_out, "more change")));
  if (code.hunks.empty())
    words.changes.push_back({"the same instructions, but for registers, addresses or scheduling"});
  for (const auto& [key, label, count] : mix_counts) {
    const std::uint64_t before = code.before.*count;
    const std::uint64_t after = code.after.*count;
    if (before != after)
      words.changes.push_back({std::string(label), decimal(before), decimal(after),
                               difference(before, after, decimal)});
  }
  if (words.changes.empty()) words.changes.push_back({"other instructions, in the same mix"});
}

std::string_view sameness_of(const Diff& diff) {
  const bool has_code = std::ranges::any_of(diff.targets, [](const TargetDiff& target) {
    return is_compiled(target.kind) && target.counts.unchanged > 0;
  });
  return has_code ? " Their machine code is the same, byte for byte."
                  : " They have no machine code, so their instructions were not compared.";
}

/// Of a kernel that only one side has.
std::string sketch_of(const Kernel& kernel) {
  std::vector<std::string> parts;
  if (const Count registers = kernel.main_registers())
    parts.push_back(counted(*registers, "register"));
  if (kernel.spills > 0U) parts.push_back(counted(*kernel.spills, "spill"));
  return join(parts, ", ");
}

bool has_several_places(const DiffSide& side) {
  std::size_t places = 0;
  for (const FileReport& file : side.files) {
    if (file.kernels.empty()) continue;
    const std::size_t members = std::ranges::count(file.objects, Kind::Member, &Object::kind);
    places += std::max<std::size_t>(members, 1);
  }
  return places > 1;
}

}  // namespace

KernelDescriber::KernelDescriber(const Diff& diff)
    : diff_(diff),
      shows_place_(has_several_places(diff.before) || has_several_places(diff.after)) {}

KernelWords KernelDescriber::operator()(const KernelDiff& kernel) {
  const DiffSide& side = kernel.after ? diff_.after : diff_.before;
  const KernelPlace& place = kernel.after ? *kernel.after : *kernel.before;
  const Kernel& latest = side[place];
  KernelWords words{escaped(demangler_(stable_name(latest.name).name)),
                    target_text(latest.target, latest.kind(), latest.relocatable)};
  if (shows_place_) {
    const std::string path = place.member.value_or(side.files[place.file].path);
    words.place = escaped(path.substr(path.rfind('/') + 1));
  }
  if (kernel.presence == Presence::Both) {
    words.changes = changes_in(kernel.changes, diff_.before[*kernel.before], latest);
    if (kernel.instructions) add_instructions(words, *kernel.instructions);
  } else {
    ChangeWords& line = words.changes.emplace_back();
    line.what = presence_text(kernel.presence, kernel.uncertain);
    (kernel.after ? line.after : line.before) = sketch_of(latest);
  }
  return words;
}

std::span<const KernelDiff> listed_kernels(const Diff& diff) {
  return {diff.kernels.begin(), std::ranges::find(diff.kernels, true, &KernelDiff::whole_target)};
}

std::array<std::string, target_headings.size()> target_cells(const TargetDiff& target) {
  const TargetTotals before = target.before.value_or(TargetTotals());
  const TargetTotals after = target.after.value_or(TargetTotals());
  const auto cell = [&](Count old_value, Count new_value, const auto& show) {
    return with_difference(target.before ? old_value : std::nullopt, new_value, show);
  };
  std::string name = target_text(target.target, target.kind, target.relocatable);
  if (target.presence != Presence::Both)
    name += text(" ({})", presence_text(target.presence, target.uncertain));
  const bool has_code = (target.after ? after : before).code_bytes.has_value();
  return {std::move(name),
          cell(before.kernels, after.kernels, decimal),
          std::to_string(target.counts.changed),
          std::to_string(target.counts.added),
          std::to_string(target.counts.removed),
          has_code ? cell(before.code_bytes, after.code_bytes, size_text) : "-",
          cell(before.encoded_bytes, after.encoded_bytes, size_text)};
}

std::string name_of(const DiffSide& side) {
  return side.files.size() == 1 ? escaped(side.files[0].path) : counted(side.files.size(), "file");
}

std::string totals_of(const DiffSide& side, const DiffSide* earlier) {
  return text(
      "{}, {}",
      with_difference(earlier != nullptr ? Count(earlier->size) : Count(), side.size, size_text),
      counted(side.kernels, "kernel"));
}

std::string conclusion_of(const Diff& diff) {
  const DiffCounts& counts = diff.counts;
  const bool partial = !diff.before.gaps.empty() || !diff.after.gaps.empty();
  const std::string_view scope = partial ? " in what could be read" : "";
  if (diff.before.kernels + diff.after.kernels == 0) return "No kernels were compared.";
  if (diff.kernels.empty())
    return text("No differences among {}{}.{}", counted(counts.unchanged, "kernel"), scope,
                diff.compares_code ? sameness_of(diff) : "");
  const std::size_t whole = diff.kernels.size() - listed_kernels(diff).size();
  return text("{} changed, {} added, {} removed and {} unchanged{}.{}",
              counted(counts.changed, "kernel"), counts.added, counts.removed, counts.unchanged,
              scope, whole > 0 ? text(" {} came or went with a whole target.", whole) : "");
}

std::vector<std::string> gaps_shown(const DiffSide& side) {
  const std::span first = first_of(side.gaps, most_gaps);
  std::vector<std::string> lines(first.begin(), first.end());
  if (side.gaps.size() > most_gaps)
    lines.push_back(text("and {} more", side.gaps.size() - most_gaps));
  return lines;
}

}  // namespace tilework::inspect
