#include "inspect/report/gaps.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/report/messages.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

using enum Inspection;

constexpr std::array every_gap{Partial, NotSelected, Opaque, Unsupported, Malformed, Capacity};

/// For a state that has no reason of its own.
std::string_view words_for(Inspection state) {
  switch (state) {
    case NotSelected: return "not selected";
    case Partial: return "read in part";
    case Malformed: return "damaged";
    default: return "past a limit";
  }
}

std::vector<std::string> describe(const std::vector<Object>& objects,
                                  std::span<const Inspection> states) {
  std::map<std::tuple<Inspection, std::string_view, std::string_view>, std::uint64_t> counts;
  for (const Object& object : objects) {
    const Inspection state = object.inspection;
    if (object.coverage == Coverage::Complete || std::ranges::count(states, state) == 0) continue;
    if (state == Opaque || state == Unsupported) {
      ++counts[{state, to_string(object.kind), object.limitations.back()}];
    } else {
      ++counts[{state, "", words_for(state)}];
    }
  }
  std::vector<std::string> lines;
  for (const auto& [gap, count] : counts) {
    const auto& [state, kind, reason] = gap;
    const std::string noun = kind.empty() ? "object" : text("{} object", kind);
    lines.push_back(text("{}: {}", counted(count, noun), reason));
  }
  return lines;
}

/// Leaves out the errors, and the lines about objects in these states.
std::vector<std::string> limitations_besides(const FileReport& file,
                                             std::span<const Inspection> states) {
  const std::vector<std::string> of_objects = describe(file.objects, states);
  std::set<std::string_view> told(of_objects.begin(), of_objects.end());
  for (const Problem& problem : file.errors) told.insert(problem.message);
  std::vector<std::string> rest = file.limitations;
  std::erase_if(rest, [&](const std::string& line) { return told.contains(line); });
  return rest;
}

}  // namespace

bool has_no_code(const FileReport& file) {
  return file.coverage == Coverage::Complete && std::ranges::none_of(file.objects, holds_gpu_code);
}

std::vector<std::string> unopened_archives(const FileReport& file) {
  std::vector<std::string> reasons;
  if (file.objects.empty() && file.errors.empty()) reasons = file.limitations;
  for (const Object& object : file.objects) {
    if (object.inspection == Unsupported && (holds_file(object) || object.kind == Kind::Kpack))
      reasons.push_back((object.name ? excerpt_of(*object.name) + ": " : "") +
                        object.limitations.back());
  }
  return reasons;
}

std::vector<std::string> describe_gaps(const std::vector<Object>& objects) {
  return describe(objects, every_gap);
}

std::vector<std::string> gaps_in(const FileReport& file) {
  std::vector<std::string> gaps =
      limitations_besides(file, std::array{NotSelected, Malformed, Capacity});
  for (std::string& gap : gaps) gap = escaped(gap);
  return gaps;
}

std::vector<std::string> own_limitations(const FileReport& file) {
  return limitations_besides(file, every_gap);
}

}  // namespace tilework::inspect
