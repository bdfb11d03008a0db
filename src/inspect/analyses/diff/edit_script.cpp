#include "inspect/analyses/diff/edit_script.h"

#include <algorithm>
#include <unordered_map>

namespace tilework::inspect {
namespace {

constexpr int most_changes = 4000;
constexpr std::size_t context = 2;

using Numbers = std::vector<int>;
/// For each line of each side, whether the other side lacks it.
using Marks = std::array<std::vector<bool>, 2>;

/// `furthest[d][i]` is how far into `before` one gets with d changes, i of them deletions.
std::optional<Marks> fewest_changes(const Numbers& before, const Numbers& after) {
  const auto rows = static_cast<int>(before.size());
  const auto columns = static_cast<int>(after.size());
  std::vector<Numbers> furthest;
  const auto is_insertion = [&](int d, int i) {
    return i == 0 || (i < d && furthest[d - 1][i - 1] < furthest[d - 1][i]);
  };
  for (int d = 0; d <= most_changes; ++d) {
    Numbers& reach = furthest.emplace_back(d + 1);
    for (int i = 0; i <= d; ++i) {
      int x = d == 0 ? 0 : is_insertion(d, i) ? furthest[d - 1][i] : furthest[d - 1][i - 1] + 1;
      int y = x - (2 * i - d);
      for (; x < rows && y < columns && before[x] == after[y]; ++y) ++x;
      reach[i] = x;
      if (x != rows || y != columns) continue;
      Marks marks{std::vector<bool>(rows), std::vector<bool>(columns)};
      for (int left = d, deleted = i; left > 0; --left) {
        const bool inserts = is_insertion(left, deleted);
        deleted -= inserts ? 0 : 1;
        const int from = furthest[left - 1][deleted];
        (inserts ? marks[1][from - (2 * deleted - left + 1)] : marks[0][from]) = true;
      }
      return marks;
    }
  }
  return std::nullopt;
}

std::vector<bool> surplus_of(const Numbers& side, const Numbers& other, std::size_t distinct) {
  Numbers left(distinct);
  for (const int line : other) ++left[line];
  std::vector<bool> marks;
  for (const int line : side) marks.push_back(left[line]-- <= 0);
  return marks;
}

}  // namespace

std::vector<InstructionHunk> hunks_between(std::span<const std::string> before,
                                           std::span<const std::string> after) {
  std::unordered_map<std::string_view, int> numbers;
  const auto numbered = [&](std::span<const std::string> lines) {
    Numbers all;
    for (const std::string& line : lines)
      all.push_back(numbers.try_emplace(line, numbers.size()).first->second);
    return all;
  };
  const Numbers old_lines = numbered(before);
  const Numbers new_lines = numbered(after);
  const std::optional<Marks> fewest = fewest_changes(old_lines, new_lines);
  const Marks marks = fewest ? *fewest
                             : Marks{surplus_of(old_lines, new_lines, numbers.size()),
                                     surplus_of(new_lines, old_lines, numbers.size())};
  const std::size_t around = fewest ? context : 0;

  std::vector<InstructionHunk> hunks;
  std::size_t x = 0;
  std::size_t y = 0;
  const auto is_removed = [&] { return x < before.size() && marks[0][x]; };
  const auto is_added = [&] { return y < after.size() && marks[1][y]; };
  const auto add_same = [&](std::size_t first, std::size_t count) {
    for (const std::string& line : before.subspan(first, count))
      hunks.back().lines.push_back(' ' + line);
  };
  while (true) {
    const std::size_t start = x;
    for (; x < before.size() && !is_removed() && !is_added(); ++y) ++x;
    const std::size_t same = x - start;
    const bool is_last = !is_removed() && !is_added();
    if (!hunks.empty() && !is_last && same <= 2 * around) {
      add_same(start, same);
    } else {
      const std::size_t shown = std::min(same, around);
      if (!hunks.empty()) add_same(start, shown);
      if (is_last) return hunks;
      hunks.push_back({x - shown + 1, y - shown + 1});
      add_same(x - shown, shown);
    }
    while (is_removed()) hunks.back().lines.push_back('-' + before[x++]);
    while (is_added()) hunks.back().lines.push_back('+' + after[y++]);
  }
}

}  // namespace tilework::inspect
