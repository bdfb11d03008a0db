#include "inspect/analyses/audit/measures.h"

#include <algorithm>

#include "inspect/report/messages.h"
#include "inspect/report/traits.h"

namespace tilework::inspect::audit {
namespace {

Count shared_of(const Kernel& kernel) {
  if (!kernel.shared_bytes) return std::nullopt;
  return kernel.launch_shared_bytes.value_or(0) + *kernel.shared_bytes -
         std::min(*kernel.shared_bytes, kernel.shared_reserved_bytes.value_or(0));
}

/// With a dynamic stack, AMD's figure is only the fixed part.
Count stack_of(const Kernel& kernel) {
  return kernel.dynamic_stack.value_or(false) ? std::nullopt : kernel.private_bytes;
}

Count code_of(const Kernel& kernel) {
  return is_compiled(kernel.kind()) ? kernel.code_bytes : std::nullopt;
}

constexpr auto all_measures = std::to_array<Measure>({
    {Check::Registers, "max_registers", &Budgets::max_registers,
     [](const Kernel& kernel) { return kernel.main_registers(); }, "registers"},
    {Check::Spills, "max_spills", &Budgets::max_spills,
     [](const Kernel& kernel) { return kernel.spills; }, "spills"},
    {Check::Shared, "max_shared", &Budgets::max_shared, shared_of, "shared_bytes", true},
    {Check::Stack, "max_stack", &Budgets::max_stack, stack_of, "private_bytes", true},
    {Check::CodeSize, "max_code_size", &Budgets::max_code_size, code_of, "code_bytes", true, false},
    {Check::Occupancy, "min_occupancy", &Budgets::min_occupancy, occupancy_percent, "occupancy"},
});

}  // namespace

std::span<const Measure, measure_count> measures() { return all_measures; }

bool is_worse(const Measure& measure, std::uint64_t value, std::uint64_t than) {
  return measure.check == Check::Occupancy ? value < than : value > than;
}

std::string why_unknown(const Measure& measure, const Kernel& kernel) {
  if (!is_compiled(kernel.kind()))
    return text("there is only {}, which the driver has yet to compile",
                kernel.kind() == Kind::Ptx ? "PTX" : "Tile IR");
  if (measure.check == Check::Stack && kernel.dynamic_stack.value_or(false))
    return "the stack has no bound";
  for (const std::string& limitation : kernel.limitations) {
    const std::size_t colon = limitation.find(": ");
    if (colon != std::string::npos && limitation.find(measure.field) < colon)
      return limitation.substr(colon + 2);
  }
  return "the file does not state it";
}

std::uint64_t callees_stack_of(const Kernel& kernel) {
  const std::uint64_t stack = stack_of(kernel).value_or(UINT64_MAX);
  return stack == UINT64_MAX ? stack : stack - std::min(stack, kernel.frame_bytes.value_or(0));
}

bool is_empty(const Budgets& budgets) {
  return std::ranges::none_of(
      all_measures, [&](const Measure& measure) { return (budgets.*measure.budget).has_value(); });
}

void require_possible(const Budgets& budgets) {
  if (budgets.min_occupancy > full_occupancy)
    refuse("occupancy is a percentage, so it cannot be {}", *budgets.min_occupancy);
}

}  // namespace tilework::inspect::audit
