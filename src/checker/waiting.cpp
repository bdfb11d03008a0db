#include "checker/waiting.h"

#include <map>
#include <set>

namespace tilework::checker {
namespace {

using ir::Opcode;

class Influence {
 public:
  explicit Influence(const ir::Op& loop) : loop_(loop) { survey(loop.regions.front(), true); }

  std::vector<std::size_t> deciding() {
    std::set<ir::Value> reached;
    while (!pending_.empty()) {
      const ir::Value value = pending_.back();
      pending_.pop_back();
      if (reached.insert(value).second)
        pending_.insert(pending_.end(), sources_[value].begin(), sources_[value].end());
    }
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < loop_.carried().size(); ++i) {
      if (reached.contains(loop_.carried()[i])) indices.push_back(i);
    }
    return indices;
  }

 private:
  void survey(const ir::Region& region, bool in_own_loop) {
    for (const ir::Op& op : region.ops) {
      const ir::Values operands = op.all_operands();
      if (in_own_loop && op.opcode == Opcode::Continue) {
        for (std::size_t i = 0; i < operands.size(); ++i)
          sources_[loop_.carried()[i]].push_back(operands[i]);
      } else if (op.info().is_pure()) {
        for (const ir::Value result : op.results) sources_[result] = operands;
      } else if (!in_own_loop || op.opcode != Opcode::Break) {
        pending_.insert(pending_.end(), operands.begin(), operands.end());
      }
      for (const ir::Region& inner : op.regions) survey(inner, in_own_loop && !op.is_loop());
    }
  }

  const ir::Op& loop_;
  std::map<ir::Value, ir::Values> sources_;
  ir::Values pending_;
};

}  // namespace

std::unordered_map<const ir::Op*, WaitingLoop> waiting_loops(const ir::Kernel& kernel) {
  std::unordered_map<const ir::Op*, WaitingLoop> loops;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode != Opcode::Loop) return;
    bool reads = false;
    ir::walk(op.regions.front(),
             [&](const ir::Op& inner) { reads = reads || inner.info().reads(); });
    if (reads) loops[&op] = {ir::polls_memory(op), Influence(op).deciding()};
  });
  return loops;
}

}  // namespace tilework::checker
