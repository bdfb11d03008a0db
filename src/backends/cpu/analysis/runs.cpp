// Finds contiguous runs in tiles of pointers, so that a gather can be a vector load.
#include <algorithm>

#include "backends/cpu/analysis/plan.h"
#include "ir/analysis/slices.h"

namespace tilework::cpu {
namespace {

constexpr int max_visited_ops = 64;

class Slopes {
 public:
  /// With `guesses`, nothing is taken to wrap around or to reach a limit.
  Slopes(const ir::Kernel& kernel, const Plan& plan, bool guesses = false)
      : kernel_(kernel), plan_(plan), guesses_(guesses) {}

  /// The exact difference between neighbours along the axis, if it is the same everywhere.
  std::optional<int> along(ir::Value value, int axis) {
    const ir::Type& type = kernel_.type(value);
    if (type.shape[axis] == 1) return 0;
    const ir::Op* op = plan_.definitions[value.id];
    if (op == nullptr || ++visited_ > max_visited_ops) return std::nullopt;
    const ir::Value source = op->operand(Role::Source);
    if (op->is_splat()) return 0;
    if (op->opcode == Opcode::Iota && ir::bit_width(type.element) >= 32) return 1;
    if (op->opcode == Opcode::Broadcast || op->opcode == Opcode::ExtI) return along(source, axis);
    if (op->opcode == Opcode::Reshape) {
      const std::optional<Shape> axes = ir::source_axes(kernel_, *op);
      return axes ? along(source, static_cast<int>((*axes)[axis])) : std::nullopt;
    }
    if (!op->info().is_elementwise()) return std::nullopt;
    if (op->opcode == Opcode::MulI && is_one(op->operand(Role::Rhs)))
      return along(op->operand(Role::Lhs), axis);
    int sum = 0;
    for (const ir::Value operand : op->all_operands()) {
      const std::optional<int> slope = along(operand, axis);
      const bool may_fall = operand == op->operand(Role::Rhs) &&
                            (op->opcode == Opcode::SubI || op->opcode == Opcode::RemI);
      if (!slope || (may_fall && *slope != 0)) return std::nullopt;
      sum += *slope;
    }
    // A narrower sum could wrap between two lanes.
    const bool adds = op->opcode == Opcode::Offset ||
                      (op->opcode == Opcode::AddI && type.element == ir::Scalar::I64);
    constexpr std::array mostly_add{Opcode::AddI, Opcode::SubI,   Opcode::RemI,    Opcode::MinI,
                                    Opcode::MaxI, Opcode::TruncI, Opcode::PtrToPtr};
    if (guesses_ && std::ranges::count(mostly_add, op->opcode) > 0) return sum;
    return adds || sum == 0 ? std::optional(sum) : std::nullopt;
  }

 private:
  bool is_one(ir::Value value) const {
    const ir::Op* op = plan_.definitions[value.id];
    while (op != nullptr && (op->opcode == Opcode::Broadcast || op->opcode == Opcode::Reshape))
      op = plan_.definitions[op->operand(Role::Source).id];
    return op != nullptr && op->is_splat() && op->integer(Attr::Value) == 1;
  }

  const ir::Kernel& kernel_;
  const Plan& plan_;
  bool guesses_;
  int visited_ = 0;
};

}  // namespace

bool is_consecutive(const ir::Kernel& kernel, const Plan& plan, ir::Value pointers, int axis) {
  return Slopes(kernel, plan).along(pointers, axis) == 1;
}

bool seems_consecutive(const ir::Kernel& kernel, const Plan& plan, ir::Value pointers, int axis) {
  return Slopes(kernel, plan, true).along(pointers, axis) == 1;
}

bool is_uniform(const ir::Kernel& kernel, const Plan& plan, ir::Value tile, int axis) {
  return Slopes(kernel, plan).along(tile, axis) == 0;
}

}  // namespace tilework::cpu
