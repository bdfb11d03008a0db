#include "ir/memory_roots.h"

#include <map>

namespace tilework::ir {

MemoryRoots::MemoryRoots(const Kernel& kernel) : roots_(kernel.types.size()) {
  for (const Value parameter : kernel.body.arguments) roots_[parameter.id] = parameter;
  std::map<std::string, Value> globals;
  walk(kernel.body, [&](const Op& op) {
    switch (op.opcode) {
      case Opcode::Alloca: roots_[op.result().id] = op.result(); break;
      case Opcode::GetGlobal:
        roots_[op.result().id] =
            globals.emplace(op.string(Attr::Symbol), op.result()).first->second;
        break;
      case Opcode::Assume:
      case Opcode::Broadcast:
      case Opcode::Reshape:
      case Opcode::Permute:
      case Opcode::Offset:
      case Opcode::MakeTensorView:
      case Opcode::MakePartitionView: roots_[op.result().id] = roots_[op.operands[0][0].id]; break;
      default:
        if (const Value address = op.operand(Role::Address))
          traced_ = traced_ && roots_[address.id];
    }
  });
  walk(kernel.body, [&](const Op& op) {
    if (op.info().reads()) read_.insert(root(op));
    if (op.info().writes()) written_.insert(root(op));
  });
}

}  // namespace tilework::ir
