// Reductions and scans. Their bodies are element-wise, so they apply to whole runs. As on a GPU,
// the identities take no part.
#include <llvm/Analysis/VectorUtils.h>

#include "cpu/emitter.h"

namespace tilework::cpu {
namespace {

using ir::Role;
using llvm::Value;

// Independent sums that hide the latency of an addition.
constexpr std::int64_t vectors_per_sum = 4;

LlvmValues combine(Emitter& e, const ir::Op& reduction, const LlvmValues& running,
                   const LlvmValues& next) {
  const ir::Region& body = reduction.regions.front();
  const unsigned lanes = lanes_of(running.front());
  std::map<ir::Value, Value*> known;
  for (std::size_t i = 0; i < running.size(); ++i) {
    known[body.arguments[2 * i]] = running[i];
    known[body.arguments[2 * i + 1]] = next[i];
  }
  const auto operands_of = [&](const ir::Op& op) {
    LlvmValues operands;
    for (const ir::Value value : op.all_operands())
      operands.push_back(known.contains(value) ? known[value]
                                               : splat(e, e.scalars[value.id], lanes));
    return operands;
  };
  for (const ir::Op& op : std::span(body.ops).first(body.ops.size() - 1)) {
    known[op.result()] =
        op.is_splat() ? constant(e, e.type(op.result()).element, op.integer(ir::Attr::Value), lanes)
                      : elementwise(e, op, operands_of(op));
  }
  return operands_of(body.ops.back());
}

LlvmValues combine_lanes(Emitter& e, const ir::Op& reduction, LlvmValues sums) {
  for (unsigned half = lanes_of(sums.front()) / 2; half > 0; half /= 2) {
    const auto parts = [&](unsigned first) {
      LlvmValues all;
      for (Value* sum : sums) {
        all.push_back(
            half == 1 ? e.b.CreateExtractElement(sum, first)
                      : e.b.CreateShuffleVector(sum, llvm::createSequentialMask(first, half, 0)));
      }
      return all;
    };
    const LlvmValues lower = parts(0);
    sums = combine(e, reduction, lower, parts(half));
  }
  return sums;
}

LlvmValues read_items(Emitter& e, const ir::Op& op, const Run& run) {
  Reader reader(e);
  LlvmValues all;
  for (const ir::Value item : op.group(Role::Items)) all.push_back(reader.read(item, run));
  return all;
}

void define_all(Emitter& e, const ir::Op& op, const Run& run, const LlvmValues& values) {
  for (std::size_t i = 0; i < values.size(); ++i) define(e, op.results[i], run, values[i]);
}

}  // namespace

// Along the vector axis, runs are summed lane by lane and then across. Along any other, each lane
// has a sum of its own.
void emit_reduce(Emitter& e, const ir::Op& op) {
  const Shape& shape = e.type(op.operand(Role::Items)).shape;
  const auto axis = static_cast<int>(op.integer(ir::Attr::Dimension));
  const bool across = axis == vector_axis(shape);
  const std::int64_t most = (op.results.size() == 1 ? vectors_per_sum : 1) * native_lanes(e);
  const auto reduce_run = [&](const Run& out) {
    Run in = out;
    in.index.insert(in.index.begin() + axis, nullptr);
    if (across) {
      in = {in.index, axis, static_cast<unsigned>(std::min(shape[axis], most))};
    } else if (out.axis >= axis) {
      ++in.axis;
    }
    const std::int64_t step = across ? in.lanes : 1;
    in.index[axis] = e.index(0);
    const LlvmValues sums = e.fold(shape[axis] - step, step, read_items(e, op, in),
                                   [&](Value* done, const LlvmValues& running) {
                                     in.index[axis] = e.b.CreateAdd(done, e.index(step));
                                     return combine(e, op, running, read_items(e, op, in));
                                   });
    define_all(e, op, out, across ? combine_lanes(e, op, sums) : sums);
  };
  for_each_run(e, e.type(op.result()).shape, reduce_run, across ? 1 : most);
}

void emit_scan(Emitter& e, const ir::Op& op) {
  Shape lines = e.type(op.result()).shape;
  const auto axis = static_cast<int>(op.integer(ir::Attr::Dimension));
  const bool across = axis == vector_axis(lines);
  const std::int64_t length = std::exchange(lines[axis], 1);
  const auto scan_run = [&](Run run) {
    const bool reverse = op.flag(ir::Attr::Reverse);
    run.index[axis] = e.index(reverse ? length - 1 : 0);
    const LlvmValues first = read_items(e, op, run);
    define_all(e, op, run, first);
    e.fold(length - 1, 1, first, [&](Value* done, const LlvmValues& running) {
      run.index[axis] =
          reverse ? e.b.CreateSub(e.index(length - 2), done) : e.b.CreateAdd(done, e.index(1));
      LlvmValues next = combine(e, op, running, read_items(e, op, run));
      define_all(e, op, run, next);
      return next;
    });
  };
  for_each_run(e, lines, scan_run, across ? 1 : 0);
}

}  // namespace tilework::cpu
