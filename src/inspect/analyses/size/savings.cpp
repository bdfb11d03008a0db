#include "inspect/analyses/size/savings.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/report/kernel_names.h"
#include "inspect/report/order.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

Duplicate duplicate_of(std::span<const Copy> copies, const Pieces& pieces) {
  const Copy& first = copies.front();
  Duplicate duplicate{
      .name = pieces.kernels[first.name], .kind = first.kind, .relocatable = first.relocatable};
  if (first.target != Names::none) duplicate.target = pieces.places[first.target];
  std::set<std::uint64_t> seen;
  std::vector<std::uint32_t> spare;
  for (const Copy& copy : copies) {
    duplicate.copies.emplace_back(copy.file, copy.id);
    if (!copy.fingerprint || seen.insert(*copy.fingerprint).second) {
      ++duplicate.distinct;
    } else {
      for (std::uint32_t i = 0; i < copy.piece_count; ++i) spare.push_back(copy.first_piece + i);
    }
  }
  std::ranges::sort(spare);
  duplicate.saving = pieces.sum(spare);
  return duplicate;
}

}  // namespace

std::vector<TargetSaving> find_target_savings(std::span<const FileReport> files, Pieces& pieces) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>> indices;
  for (std::uint32_t i = 0; const Piece& piece : pieces.all()) {
    if (piece.target != Names::none) indices[{piece.target, piece.kind}].push_back(i);
    ++i;
  }
  std::map<std::pair<std::string_view, Kind>, std::uint64_t> counts;
  for (const FileReport& file : files) {
    for (const Object& object : file.objects) {
      if (object.target && holds_gpu_code(object)) ++counts[{*object.target, object.kind}];
    }
  }
  std::vector<TargetSaving> savings;
  Names& places = pieces.places;
  for (const auto& [key, count] : counts) {
    const auto& [target, kind] = key;
    savings.push_back(
        {std::string(target), kind, count,
         pieces.sum(indices[{places.number(target), places.number(to_string(kind))}])});
  }
  std::ranges::stable_sort(savings, natural_less, &TargetSaving::target);
  return savings;
}

std::vector<Duplicate> find_duplicates(std::vector<Copy>& copies, const Pieces& pieces) {
  Names stable;
  std::vector<std::uint32_t> numbers(pieces.kernels.size());
  for (std::uint32_t i = 1; i < numbers.size(); ++i)
    numbers[i] = stable.number(stable_name(pieces.kernels[i]).name);
  for (Copy& copy : copies) copy.stable_name = numbers[copy.name];
  std::ranges::stable_sort(copies, {}, &Copy::identity);
  std::vector<Duplicate> duplicates;
  for (std::span<const Copy> rest = copies; !rest.empty();) {
    const std::size_t count =
        std::ranges::upper_bound(rest, rest.front().identity(), {}, &Copy::identity) - rest.begin();
    if (count > 1) duplicates.push_back(duplicate_of(rest.first(count), pieces));
    rest = rest.subspan(count);
  }
  std::ranges::stable_sort(duplicates, std::greater{}, [](const Duplicate& duplicate) {
    return std::pair(duplicate.saving.stored, duplicate.saving.decoded);
  });
  return duplicates;
}

std::vector<EqualCode> find_equal_code(std::span<const Copy> copies, const Pieces& pieces) {
  using Key = std::tuple<std::uint32_t, std::uint32_t, Kind, std::uint64_t>;
  std::map<Key, std::vector<const Copy*>> groups;
  for (const Copy& copy : copies) {
    // What a link input calls is not yet in its code.
    if (!copy.fingerprint || copy.relocatable || copy.piece_count == 0) continue;
    std::vector<const Copy*>& group =
        groups[{pieces.all()[copy.first_piece].library, copy.target, copy.kind, *copy.fingerprint}];
    if (group.empty() || group.back()->stable_name != copy.stable_name) group.push_back(&copy);
  }
  std::vector<EqualCode> found;
  for (const auto& [key, group] : groups) {
    if (group.size() < 2) continue;
    EqualCode& equal = found.emplace_back(EqualCode{.kind = group[0]->kind});
    if (group[0]->target != Names::none) equal.target = pieces.places[group[0]->target];
    std::vector<std::uint32_t> spare;
    for (const Copy* copy : group) {
      equal.names.push_back(pieces.kernels[copy->name]);
      for (std::uint32_t i = 0; copy != group[0] && i < copy->piece_count; ++i)
        spare.push_back(copy->first_piece + i);
    }
    std::ranges::sort(spare);
    equal.saving = pieces.sum(spare);
  }
  std::ranges::stable_sort(found, std::greater{}, [](const EqualCode& equal) {
    return std::pair(equal.saving.stored, equal.saving.decoded);
  });
  return found;
}

Leftovers find_leftovers(const Pieces& pieces) {
  Leftovers leftovers;
  for (const auto kind :
       {&Leftovers::link_inputs, &Leftovers::device_debug, &Leftovers::host_debug}) {
    std::vector<std::uint32_t> indices;
    for (std::uint32_t i = 0; i < pieces.all().size(); ++i) {
      if (pieces.all()[i].leftover == kind) indices.push_back(i);
    }
    leftovers.*kind = pieces.sum(indices);
  }
  return leftovers;
}

}  // namespace tilework::inspect
