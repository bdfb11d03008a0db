#include "inspect/analyses/matching.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>

#include "inspect/report/demangle.h"
#include "inspect/report/kernel_names.h"
#include "inspect/report/order.h"
#include "inspect/report/places.h"
#include "support/text.h"

namespace tilework::inspect {
namespace {

/// How many copies are looked at for the nearest in size, which keeps the work linear.
constexpr std::size_t window = 64;

struct Candidate {
  PlacedKernel placed;
  const StableName* stable = nullptr;
  const Candidate* partner = nullptr;
};

/// Those of each side that could be paired with each other.
using Group = std::array<std::vector<Candidate*>, 2>;
using Key = std::function<std::string(const Candidate&)>;
/// By the name as stored. A library has the same names for each of its targets.
using StableNames = std::unordered_map<std::string_view, StableName>;

std::vector<Candidate> candidates_in(std::span<const FileReport> files, StableNames& names) {
  std::vector<Candidate> candidates;
  for (const FileReport& file : files) {
    const Places places(file);
    for (const Kernel& kernel : file.kernels) {
      const auto [name, is_new] = names.try_emplace(kernel.name);
      if (is_new) name->second = stable_name(kernel.name);
      candidates.push_back({{&file, &kernel, places[kernel.object_id].member}, &name->second});
    }
  }
  return candidates;
}

/// Appends a value so that no two lists of values give the same key.
template <typename Value>
void append_key(std::string& key, const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    key += value ? '+' : '-';
    if (value) append_key(key, *value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    key += std::to_string(value.size()) + ':' + value;
  } else {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
}

/// The name, after everything else that the two of a pair have in common.
std::string identity(const Kernel& kernel, std::string_view name) {
  std::string key;
  append_key(key, kernel.target);
  key += text("{}{:d}{:d}", to_string(kernel.representation), kernel.relocatable, kernel.entry);
  return key.append(name);
}

std::string facts_of(const Candidate& each) { return figures_of(*each.placed.kernel); }

/// A saved report has no fingerprints, and then figures stand for the code.
Key code_key(const Group& group) {
  for (const std::vector<Candidate*>& side : group) {
    if (!std::ranges::all_of(side, [](const Candidate* each) {
          return each->placed.kernel->fingerprint.has_value();
        }))
      return facts_of;
  }
  return [](const Candidate& each) { return std::to_string(*each.placed.kernel->fingerprint); };
}

/// The last `parts` of the path of the kernel's member or file.
std::string place_of(const Candidate& candidate, int parts) {
  const PlacedKernel& placed = candidate.placed;
  const bool is_named = placed.member != nullptr && placed.member->name;
  const std::string& path = is_named ? *placed.member->name : placed.file->path;
  std::size_t start = path.size();
  while (start > 0 && (path[start - 1] != '/' || --parts > 0)) --start;
  return path.substr(start);
}

/// So that libfoo.so.12 is like libfoo.so.13.1.
std::string without_version(std::string name) {
  std::erase_if(name, [](char c) { return c == '.' || (c >= '0' && c <= '9'); });
  return name;
}

/// Calls `action` with each set of unpaired candidates that share a key, if both sides have some.
void for_each_part(const Group& group, const Key& key, const std::function<void(Group&)>& action) {
  std::unordered_map<std::string, Group> parts;
  for (Candidate* candidate : group[0]) {
    if (candidate->partner == nullptr) parts[key(*candidate)][0].push_back(candidate);
  }
  for (Candidate* candidate : group[1]) {
    if (candidate->partner != nullptr || parts.empty()) continue;
    const auto part = parts.find(key(*candidate));
    if (part != parts.end()) part->second[1].push_back(candidate);
  }
  for (auto& [shared, part] : parts) {
    if (!part[1].empty()) action(part);
  }
}

/// Pairs in order of size, so the order in the file is of no account.
void pair_nearest(Group& group) {
  const auto size_of = [](const Candidate* candidate) {
    const Kernel& kernel = *candidate->placed.kernel;
    return std::tuple(kernel.code_bytes.value_or(0), kernel.main_registers(), kernel.shared_bytes,
                      kernel.private_bytes, kernel.spills, kernel.parameter_bytes);
  };
  for (std::vector<Candidate*>& side : group) std::ranges::stable_sort(side, {}, size_of);
  const bool fewer_before = group[0].size() < group[1].size();
  const std::vector<Candidate*>& fewer = group[fewer_before ? 0 : 1];
  std::span<Candidate*> more = group[fewer_before ? 1 : 0];
  for (std::size_t i = 0; i < fewer.size(); ++i) {
    const auto distance = [&, size = std::get<0>(size_of(fewer[i]))](const Candidate* other) {
      return distance_between(size, std::get<0>(size_of(other)));
    };
    const std::size_t spare = more.size() - (fewer.size() - i);
    const std::span<Candidate*> near = more.first(std::min(spare + 1, window));
    const auto nearest = std::ranges::min_element(near, {}, distance);
    fewer[i]->partner = *nearest;
    (*nearest)->partner = fewer[i];
    more = more.subspan(nearest - near.begin() + 1);
  }
}

/// Each preference is a list of keys, from strict to loose. The first preference matters most.
void pair_preferring(Group& group, std::span<const std::vector<Key>> preferences) {
  if (preferences.empty() || (group[0].size() == 1 && group[1].size() == 1))
    return pair_nearest(group);
  const auto go_on = [&](Group& part) { pair_preferring(part, preferences.subspan(1)); };
  for (const Key& key : preferences.front()) for_each_part(group, key, go_on);
  for_each_part(group, [](const Candidate& /*any*/) { return std::string(); }, go_on);
}

void pair_copies(Group& group) {
  if (group[0].size() == 1 && group[1].size() == 1) return pair_nearest(group);
  const std::array<std::vector<Key>, 4> preferences{{
      {[](const Candidate& each) { return each.stable->unit; }},
      {code_key(group), facts_of},
      {[](const Candidate& each) { return each.placed.kernel->name; }},
      {[](const Candidate& each) { return place_of(each, 2); },
       [](const Candidate& each) { return place_of(each, 1); },
       [](const Candidate& each) { return without_version(place_of(each, 1)); }},
  }};
  pair_preferring(group, preferences);
}

/// For kernels whose names differ at most in the numbers of lambdas.
void pair_lambdas(Group& group) {
  const Key code = code_key(group);
  const Key name = [](const Candidate& each) { return each.stable->name; };
  for_each_part(group, [&](const Candidate& each) { return name(each) + code(each); }, pair_copies);
  bool renumbered = false;
  for_each_part(group, code, [&](Group& same) {
    renumbered = true;
    pair_copies(same);
  });
  const auto names_in = [](const std::vector<Candidate*>& side) {
    std::set<std::string_view> names;
    for (const Candidate* each : side) names.insert(each->stable->name);
    return names;
  };
  if (!renumbered && names_in(group[0]) == names_in(group[1])) return;
  for_each_part(group, facts_of, pair_copies);
  for_each_part(group, [](const Candidate& each) { return each.stable->unit; }, pair_nearest);
}

bool has_one_name(const std::vector<Candidate*>& side) {
  return std::ranges::all_of(
      side, [&](const Candidate* each) { return each->stable->name == side[0]->stable->name; });
}

}  // namespace

std::string figures_of(const Kernel& kernel) {
  const Registers& registers = kernel.registers;
  const LaunchBounds& launch = kernel.launch;
  std::string key;
  const auto add = [&](const auto&... values) { (append_key(key, values), ...); };
  add(registers.physical, registers.sgpr, registers.vgpr, registers.agpr, registers.limit);
  add(kernel.shared_bytes, kernel.private_bytes, kernel.frame_bytes, kernel.dynamic_stack);
  add(kernel.code_bytes, kernel.constant_bytes, kernel.barriers, kernel.parameter_bytes);
  add(kernel.spills, kernel.sgpr_spills, kernel.vgpr_spills, launch.wavefront_size);
  add(launch.max_threads, launch.min_blocks, launch.required_block, launch.cluster);
  add(launch.max_cluster_blocks, launch.explicit_cluster, launch.wgp_mode,
      registers.allocated_vgpr);
  add(kernel.shared_reserved_bytes, kernel.launch_shared_bytes);
  for (const Parameter& parameter : kernel.parameters)
    add(parameter.offset, parameter.size, parameter.type, parameter.hidden);
  if (registers.virtual_counts) {
    for (const VirtualRegisters& each : *registers.virtual_counts) add(each.type, each.count);
  }
  return key;
}

std::vector<KernelPair> match_kernels(std::span<const FileReport> before,
                                      std::span<const FileReport> after) {
  StableNames names;
  std::array sides{candidates_in(before, names), candidates_in(after, names)};
  Group all;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (Candidate& candidate : sides[side]) all[side].push_back(&candidate);
  }
  Group lambdas;
  std::unordered_map<const StableName*, std::string> unnumbered;
  for (const auto& [stored, stable] : names) {
    if (std::string name = without_lambda_numbers(stable.name); name != stable.name)
      unnumbered.emplace(&stable, std::move(name));
  }
  for (std::size_t side = 0; side < sides.size(); ++side) {
    std::ranges::copy_if(all[side], std::back_inserter(lambdas[side]),
                         [&](const Candidate* each) { return unnumbered.contains(each->stable); });
  }
  for_each_part(
      lambdas,
      [&](const Candidate& each) {
        return identity(*each.placed.kernel, unnumbered.at(each.stable));
      },
      pair_lambdas);
  for_each_part(
      all, [](const Candidate& each) { return identity(*each.placed.kernel, each.stable->name); },
      pair_copies);

  Demangler demangler;
  const auto without_parameters = [&](const Candidate& each) {
    return identity(*each.placed.kernel, without_signature(demangler(each.stable->name)));
  };
  for_each_part(all, without_parameters, [](Group& overloads) {
    if (std::ranges::all_of(overloads, has_one_name)) pair_copies(overloads);
  });

  std::vector<KernelPair> pairs;
  pairs.reserve(sides[1].size());
  for (const Candidate& each : sides[1])
    pairs.push_back({each.partner != nullptr ? each.partner->placed : PlacedKernel(), each.placed});
  for (const Candidate& each : sides[0]) {
    if (each.partner == nullptr) pairs.push_back({each.placed, {}});
  }
  return pairs;
}

}  // namespace tilework::inspect
