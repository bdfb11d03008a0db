// Loop nests over tiles. A tile is walked in runs of a few native vectors, so the amount of code
// does not depend on the tile's size.
#include <llvm/Analysis/VectorUtils.h>

#include "cpu/emitter.h"

namespace tilework::cpu {
namespace {

using ir::Opcode;
using ir::Role;
using llvm::Value;

constexpr std::int64_t vectors_per_run = 2;
// Independent sums that hide the latency of an addition.
constexpr std::int64_t vectors_per_sum = 4;

std::int64_t native_lanes(const Emitter& e) { return e.target.vector_bytes / 4; }

/// The last axis that is longer than 1, or -1.
int vector_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

bool is_contiguous(const TileRef& tile, const Run& run) {
  if (run.lanes == 1) return true;
  const auto* stride = llvm::dyn_cast<llvm::ConstantInt>(tile.strides[run.axis]);
  return stride != nullptr && stride->isOne();
}

/// Visits the address of each lane of a run that is not contiguous.
void each_lane(Emitter& e, const TileRef& tile, const ir::Type& type, const Run& run,
               const std::function<void(unsigned, Value*)>& visit) {
  Value* address = address_of(e, tile, type, run.index);
  for (unsigned lane = 0; lane < run.lanes; ++lane) {
    visit(lane, address);
    address = e.b.CreateGEP(memory_type(e, type), address, tile.strides[run.axis]);
  }
}

Value* load(Emitter& e, const TileRef& tile, const ir::Type& type, const Run& run) {
  const llvm::Align alignment(type.element_size());
  llvm::Type* stored = memory_type(e, type, run.lanes);
  if (is_contiguous(tile, run)) {
    return from_memory(
        e, e.b.CreateAlignedLoad(stored, address_of(e, tile, type, run.index), alignment), type);
  }
  Value* result = llvm::PoisonValue::get(stored);
  each_lane(e, tile, type, run, [&](unsigned lane, Value* address) {
    result = e.b.CreateInsertElement(
        result, e.b.CreateAlignedLoad(stored->getScalarType(), address, alignment), lane);
  });
  return from_memory(e, result, type);
}

/// Applies a reduction's body to whole runs.
Value* combine(Emitter& e, const ir::Op& reduce, Value* elements, Value* sums, unsigned lanes) {
  const ir::Region& body = reduce.regions.front();
  std::map<ir::Value, Value*> known = {{body.arguments[0], elements}, {body.arguments[1], sums}};
  const auto get = [&](ir::Value value) {
    const auto found = known.find(value);
    return found != known.end() ? found->second : splat(e, e.scalars[value.id], lanes);
  };
  for (const ir::Op& op : std::span(body.ops).first(body.ops.size() - 1)) {
    LlvmValues operands;
    for (const ir::Value operand : op.all_operands()) operands.push_back(get(operand));
    known[op.result()] =
        op.opcode == Opcode::Constant
            ? constant(e, e.type(op.result()).element, op.integer(ir::Attr::Value), lanes)
            : elementwise(e, op, operands);
  }
  return get(body.ops.back().operand(Role::Items));
}

Value* combine_lanes(Emitter& e, const ir::Op& reduce, Value* sums, unsigned lanes) {
  for (unsigned half = lanes / 2; half > 0; half /= 2) {
    const auto part = [&](unsigned first) {
      return half == 1 ? e.b.CreateExtractElement(sums, first)
                       : e.b.CreateShuffleVector(sums, llvm::createSequentialMask(first, half, 0));
    };
    Value* upper = part(half);
    sums = combine(e, reduce, upper, part(0), half);
  }
  return sums;
}

}  // namespace

Value* Reader::read(ir::Value value, const Run& run) {
  const auto [entry, is_new] = known_.try_emplace({value, run});
  if (!is_new) return entry->second;
  switch (e_.plan.form(value)) {
    case Form::Register: return entry->second = splat(e_, e_.scalars[value.id], run.lanes);
    case Form::Fused: return entry->second = compute(*e_.plan.definitions[value.id], run);
    default: return entry->second = load(e_, location(e_, value), e_.type(value), run);
  }
}

Value* Reader::compute(const ir::Op& op, const Run& run) {
  const ir::Type& type = e_.type(op.result());
  if (op.opcode == Opcode::Constant)
    return constant(e_, type.element, op.integer(ir::Attr::Value), run.lanes);
  if (op.opcode == Opcode::Iota) {
    Value* first = splat(e_, e_.b.CreateTrunc(run.index[0], register_type(e_, type)), run.lanes);
    return run.lanes == 1 ? first : e_.b.CreateAdd(first, e_.b.CreateStepVector(first->getType()));
  }
  if (!op.info().is_elementwise()) return rearranged(op, run);
  LlvmValues operands;
  for (const ir::Value operand : op.all_operands()) operands.push_back(read(operand, run));
  return elementwise(e_, op, operands);
}

Value* Reader::rearranged(const ir::Op& op, const Run& run) {
  const ir::Value source = op.operand(Role::Source);
  const Shape& from = e_.type(source).shape;
  const Shape& to = e_.type(op.result()).shape;
  Run moved{LlvmValues(from.size(), e_.index(0))};
  const auto follow = [&](std::size_t from_axis, int to_axis) {
    if (to_axis < 0 || from[from_axis] == 1) return;
    moved.index[from_axis] = run.index[to_axis];
    if (to_axis == run.axis) moved = {moved.index, static_cast<int>(from_axis), run.lanes};
  };
  if (op.opcode == Opcode::Reshape) {
    const std::optional<std::vector<int>> axes = matching_axes(from, to);
    if (!axes) return load(e_, dense(e_, location(e_, source).data, to), e_.type(source), run);
    for (std::size_t axis = 0; axis < from.size(); ++axis) follow(axis, (*axes)[axis]);
  } else {
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      const bool permutes = op.opcode == Opcode::Permute;
      follow(permutes ? static_cast<std::size_t>(op.list(ir::Attr::Permutation)[axis]) : axis,
             static_cast<int>(axis));
      if (op.opcode != Opcode::Extract) continue;
      // The mask keeps an index that is out of range, and so undefined, within the tile.
      Value* slice =
          e_.b.CreateZExt(e_.scalars[op.group(Role::Indices)[axis].id], e_.b.getInt64Ty());
      Value* start =
          e_.b.CreateAnd(e_.b.CreateMul(slice, e_.index(to[axis])), e_.index(from[axis] - 1));
      moved.index[axis] = e_.b.CreateAdd(start, moved.index[axis]);
    }
  }
  Value* elements = read(source, moved);
  return moved.lanes == run.lanes ? elements : splat(e_, elements, run.lanes);
}

TileRef dense(Emitter& e, Value* data, const Shape& shape) {
  TileRef tile{data};
  for (const std::int64_t stride : ir::row_major_strides(shape))
    tile.strides.push_back(e.index(stride));
  return tile;
}

TileRef location(Emitter& e, ir::Value value) {
  if (e.plan.form(value) == Form::Window) return e.windows.at(value);
  return dense(e, e.scratch(e.plan.offsets[value.id]), e.type(value).shape);
}

Value* address_of(Emitter& e, const TileRef& tile, const ir::Type& type, const LlvmValues& index) {
  Value* address = tile.data;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] == e.index(0)) continue;
    Value* stride = tile.strides[axis];
    address =
        e.b.CreateGEP(memory_type(e, type), address,
                      stride == e.index(1) ? index[axis] : e.b.CreateMul(index[axis], stride));
  }
  return address;
}

void write(Emitter& e, const TileRef& tile, const ir::Type& type, const Run& run, Value* value) {
  const llvm::Align alignment(type.element_size());
  Value* stored = to_memory(e, value, type);
  if (is_contiguous(tile, run)) {
    e.b.CreateAlignedStore(stored, address_of(e, tile, type, run.index), alignment);
    return;
  }
  each_lane(e, tile, type, run, [&](unsigned lane, Value* address) {
    e.b.CreateAlignedStore(e.b.CreateExtractElement(stored, lane), address, alignment);
  });
}

void for_each_run(Emitter& e, const Shape& shape, const std::function<void(const Run&)>& body,
                  std::int64_t max_lanes) {
  Run run;
  if (max_lanes == 0) max_lanes = vectors_per_run * native_lanes(e);
  if (max_lanes > 1) run.axis = vector_axis(shape);
  if (run.axis >= 0) run.lanes = static_cast<unsigned>(std::min(shape[run.axis], max_lanes));
  const std::function<void()> nest = [&] {
    const auto axis = static_cast<int>(run.index.size());
    if (axis == std::ssize(shape)) {
      body(run);
      return;
    }
    e.repeat(shape[axis], axis == run.axis ? run.lanes : 1, [&](Value* index) {
      run.index.push_back(index);
      nest();
      run.index.pop_back();
    });
  };
  nest();
}

void copy_to(Emitter& e, const TileRef& destination, ir::Value value) {
  for_each_run(e, e.type(value).shape, [&](const Run& run) {
    write(e, destination, e.type(value), run, Reader(e).read(value, run));
  });
}

void copy_to_buffer(Emitter& e, ir::Value holder, ir::Value value) {
  if (e.plan.stored_at(value) != e.plan.offsets[holder.id]) copy_to(e, location(e, holder), value);
}

void define(Emitter& e, ir::Value result, const Run& run, Value* elements) {
  if (e.plan.form(result) == Form::Register) {
    e.scalars[result.id] = elements;
  } else {
    write(e, location(e, result), e.type(result), run, elements);
  }
}

void emit_map(Emitter& e, const ir::Op& op) {
  const ir::Value result = op.result();
  const bool in_place = op.opcode == Opcode::Reshape && e.plan.form(result) == Form::Stored &&
                        e.plan.stored_at(op.operand(Role::Source)) == e.plan.offsets[result.id];
  if (in_place) return;
  for_each_run(e, e.type(result).shape,
               [&](const Run& run) { define(e, result, run, Reader(e).compute(op, run)); });
}

// Along the vector axis, runs are summed lane by lane and then across. Along any other, each lane
// has a sum of its own.
void emit_reduce(Emitter& e, const ir::Op& op) {
  const ir::Value source = op.operand(Role::Items);
  const ir::Type& type = e.type(source);
  const auto axis = static_cast<int>(op.integer(ir::Attr::Dimension));
  const bool across = axis == vector_axis(type.shape);
  const std::int64_t most = vectors_per_sum * native_lanes(e);
  const auto reduce_run = [&](const Run& out) {
    Run in = out;
    in.index.insert(in.index.begin() + axis, nullptr);
    if (across) {
      in = {in.index, axis, static_cast<unsigned>(std::min(type.shape[axis], most))};
    } else if (out.axis >= axis) {
      ++in.axis;
    }
    Value* identity = constant(e, type.element, op.list(ir::Attr::Identities).front(), in.lanes);
    Value* sums =
        e.fold(type.shape[axis], across ? in.lanes : 1, {identity},
               [&](Value* index, const LlvmValues& state) {
                 in.index[axis] = index;
                 return LlvmValues{combine(e, op, Reader(e).read(source, in), state[0], in.lanes)};
               })[0];
    define(e, op.result(), out, across ? combine_lanes(e, op, sums, in.lanes) : sums);
  };
  for_each_run(e, e.type(op.result()).shape, reduce_run, across ? 1 : most);
}

}  // namespace tilework::cpu
