#include "inspect/analyses/diff/facts.h"

#include <algorithm>

#include "inspect/report/kernel_names.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

template <Count Kernel::* field>
Count of_kernel(const Kernel& kernel) {
  return kernel.*field;
}

template <Count Registers::* field>
Count of_registers(const Kernel& kernel) {
  return kernel.registers.*field;
}

Count dynamic_stack(const Kernel& kernel) {
  return kernel.dynamic_stack ? Count(*kernel.dynamic_stack ? 1 : 0) : std::nullopt;
}

Count virtual_registers(const Kernel& kernel) {
  if (!kernel.registers.virtual_counts) return std::nullopt;
  std::uint64_t total = 0;
  for (const VirtualRegisters& each : *kernel.registers.virtual_counts) total += each.count;
  return total;
}

struct Rule {
  Fact fact;
  std::string_view name, label;
  Concern concern;  ///< If it gets worse. With Other, neither way is worse.
  Count (*read)(const Kernel&) = nullptr;
};

// clang-format off
constexpr std::array rules = std::to_array<Rule>({
    {Fact::Spills, "spills", "spills", Concern::Spills, of_kernel<&Kernel::spills>},
    {Fact::VgprSpills, "vgpr_spills", "VGPR spills", Concern::Spills, of_kernel<&Kernel::vgpr_spills>},
    {Fact::SgprSpills, "sgpr_spills", "SGPR spills", Concern::Spills, of_kernel<&Kernel::sgpr_spills>},
    {Fact::DynamicStack, "dynamic_stack", "unbounded stack", Concern::UnboundedStack, dynamic_stack},
    {Fact::Occupancy, "occupancy", "occupancy", Concern::Occupancy, occupancy_percent},
    {Fact::Parameters, "parameters", "parameter", Concern::Parameters},
    {Fact::Signature, "signature", "signature", Concern::Parameters},
    {Fact::PrivateBytes, "private_bytes", "stack", Concern::Stack, of_kernel<&Kernel::private_bytes>},
    {Fact::FrameBytes, "frame_bytes", "frame", Concern::Stack, of_kernel<&Kernel::frame_bytes>},
    {Fact::Registers, "registers", "registers", Concern::Registers, of_registers<&Registers::physical>},
    {Fact::Vgpr, "vgpr", "VGPRs", Concern::Registers, of_registers<&Registers::vgpr>},
    {Fact::Agpr, "agpr", "AGPRs", Concern::Registers, of_registers<&Registers::agpr>},
    {Fact::Sgpr, "sgpr", "SGPRs", Concern::Registers, of_registers<&Registers::sgpr>},
    {Fact::SharedBytes, "shared_bytes", "shared", Concern::Shared, of_kernel<&Kernel::shared_bytes>},
    {Fact::LaunchSharedBytes, "launch_shared_bytes", "dynamic shared", Concern::Shared, of_kernel<&Kernel::launch_shared_bytes>},
    {Fact::CodeBytes, "code_bytes", "code", Concern::Size, of_kernel<&Kernel::code_bytes>},
    {Fact::VirtualRegisters, "virtual_registers", "PTX registers", Concern::Other, virtual_registers},
    {Fact::ParameterBytes, "parameter_bytes", "parameter bytes", Concern::Other, of_kernel<&Kernel::parameter_bytes>},
    {Fact::HiddenParameters, "hidden_parameters", "hidden arguments", Concern::Other},
    {Fact::ConstantBytes, "constant_bytes", "constants", Concern::Other, of_kernel<&Kernel::constant_bytes>},
    {Fact::Barriers, "barriers", "barriers", Concern::Other, of_kernel<&Kernel::barriers>},
    {Fact::RegisterLimit, "register_limit", "register limit", Concern::Other, of_registers<&Registers::limit>},
    {Fact::Launch, "launch", "launch", Concern::Other},
    {Fact::Instructions, "instructions", "instructions", Concern::Other},
    {Fact::Dependencies, "dependencies", "a device function or data that it may use differs", Concern::Other},
});
// clang-format on
static_assert(std::ranges::is_sorted(rules, {}, &Rule::fact) &&
              rules.size() == static_cast<std::size_t>(Fact::Dependencies) + 1);

const Rule& rule_of(Fact fact) { return rules.at(static_cast<std::size_t>(fact)); }

using Change = std::optional<Direction>;

Change compare_counts(const Rule& rule, Count before, Count after) {
  if (before == after) return std::nullopt;
  // A limit that is gone has been lifted, and has not become unknown.
  if (!after && rule.fact != Fact::RegisterLimit) return Direction::Unknown;
  if (!before || rule.concern == Concern::Other) return Direction::Neutral;
  return after > before ? Direction::Worse : Direction::Better;
}

Change compare_occupancy(const std::optional<Occupancy>& before,
                         const std::optional<Occupancy>& after) {
  if (!before && !after) return std::nullopt;
  if (!before || !after) return before ? Direction::Unknown : Direction::Neutral;
  if (before->percent() != after->percent())
    return after->percent() < before->percent() ? Direction::Worse : Direction::Better;
  const bool same = before->warps == after->warps && before->limited_by == after->limited_by;
  return same ? Change() : Direction::Neutral;
}

Change compare_parameters(const Kernel& before, const Kernel& after, bool hidden) {
  if (before.parameter_count.has_value() != after.parameter_count.has_value()) {
    if (hidden) return std::nullopt;
    return before.parameter_count ? Direction::Unknown : Direction::Neutral;
  }
  if (std::ranges::equal(before.parameters, after.parameters, same_layout) ||
      std::ranges::equal(parameters_of(before, hidden), parameters_of(after, hidden), same_layout))
    return std::nullopt;
  return hidden ? Direction::Neutral : Direction::Worse;
}

Change compare(const Rule& rule, const Kernel& before, const Kernel& after) {
  switch (rule.fact) {
    case Fact::Occupancy: return compare_occupancy(before.occupancy, after.occupancy);
    case Fact::Parameters: return compare_parameters(before, after, false);
    case Fact::HiddenParameters: return compare_parameters(before, after, true);
    case Fact::Signature:
      if (before.name == after.name) return std::nullopt;
      return without_lambda_numbers(stable_name(before.name).name) ==
                     without_lambda_numbers(stable_name(after.name).name)
                 ? Change()
                 : Direction::Worse;
    case Fact::Instructions:
      return is_compiled(after.kind()) && before.fingerprint != after.fingerprint
                 ? Direction::Neutral
                 : Change();
    case Fact::Dependencies:
      return before.dependencies && after.dependencies && before.dependencies != after.dependencies
                 ? Direction::Neutral
                 : Change();
    case Fact::Launch:
      return launch_terms(before.launch) == launch_terms(after.launch) ? Change()
                                                                       : Direction::Neutral;
    default: return compare_counts(rule, rule.read(before), rule.read(after));
  }
}

}  // namespace

std::vector<FactChange> compare_kernels(const Kernel& before, const Kernel& after, bool with_code) {
  std::vector<FactChange> changes;
  for (const Rule& rule : rules) {
    const Change direction = compare(rule, before, after);
    if (!direction || (rule.fact >= Fact::Instructions && !with_code)) continue;
    const auto value = [&](const Kernel& kernel) {
      return rule.read != nullptr ? rule.read(kernel) : std::nullopt;
    };
    changes.push_back({rule.fact, *direction, value(before), value(after)});
  }
  std::ranges::stable_sort(changes, {}, concern_of);
  return changes;
}

Concern concern_of(const FactChange& change) {
  const std::array concerns{rule_of(change.fact).concern, Concern::Unknown, Concern::Other,
                            Concern::Better};
  return concerns.at(static_cast<std::size_t>(change.direction));
}

std::uint64_t extent_of(const FactChange& change) {
  if (!change.before || !change.after) return 0;
  return distance_between(*change.before, *change.after);
}

std::string_view label_of(Fact fact) { return rule_of(fact).label; }

std::string_view to_string(Fact fact) { return rule_of(fact).name; }

std::string_view to_string(Direction direction) {
  constexpr std::array words{"worse", "unknown", "neutral", "better"};
  return words.at(static_cast<std::size_t>(direction));
}

std::vector<Parameter> parameters_of(const Kernel& kernel, bool hidden) {
  std::vector<Parameter> chosen;
  std::ranges::copy_if(kernel.parameters, std::back_inserter(chosen),
                       [&](const Parameter& parameter) { return parameter.hidden == hidden; });
  return chosen;
}

bool same_layout(const Parameter& left, const Parameter& right) {
  return std::tie(left.offset, left.size, left.type, left.hidden) ==
         std::tie(right.offset, right.size, right.type, right.hidden);
}

std::vector<std::pair<std::string_view, Text>> launch_terms(const LaunchBounds& launch) {
  const auto number = [](Count count) { return count ? Text(std::to_string(*count)) : Text(); };
  const auto extent = [](const Extent& sides) {
    return sides ? Text(extent_text(*sides)) : Text();
  };
  return {{"max threads", number(launch.max_threads)},
          {"min blocks", number(launch.min_blocks)},
          {"required block", extent(launch.required_block)},
          {"cluster", extent(launch.cluster)},
          {"max cluster", number(launch.max_cluster_blocks)},
          {"explicit cluster", launch.explicit_cluster ? "yes" : "no"},
          {"wavefront", number(launch.wavefront_size)},
          {"WGP mode", launch.wgp_mode ? Text(*launch.wgp_mode ? "yes" : "no") : Text()}};
}

}  // namespace tilework::inspect
