// Loop nests over tiles. A tile is walked in runs of a few native vectors, so the amount of code
// does not depend on the tile's size.
#include <llvm/Support/SaveAndRestore.h>

#include "backends/cpu/codegen/emitter.h"
#include "backends/cpu/codegen/prefetch.h"
#include "backends/cpu/codegen/transposes.h"
#include "ir/analysis/slices.h"

namespace tilework::cpu {
namespace {

bool is_contiguous(const TileRef& tile, const Run& run) {
  if (run.lanes == 1) return true;
  const auto* stride = llvm::dyn_cast<llvm::ConstantInt>(tile.strides[run.axis]);
  return stride != nullptr && stride->isOne();
}

/// Visits the address of each lane of a run that is not contiguous.
void each_lane(Emitter& e, const TileRef& tile, const ir::Type& type, const Run& run,
               const std::function<void(unsigned, Value*)>& visit) {
  e.remark(
      "lane by lane, since the tile is read across the way that it lies, or its last stride is not "
      "known to be 1");
  Value* address = address_of(e, tile, type, run.index);
  for (unsigned lane = 0; lane < run.lanes; ++lane) {
    visit(lane, address);
    address = e.b.CreateGEP(memory_type(e, type), address, tile.strides[run.axis]);
  }
}

/// LLVM would leave this in the loop.
Value* splat_once(Emitter& e, Value* scalar, unsigned lanes) {
  const llvm::IRBuilderBase::InsertPointGuard guard(e.b);
  if (e.before_nest != nullptr) e.b.SetInsertPoint(e.before_nest->getTerminator());
  return splat(e, scalar, lanes);
}

/// Writes past the caches. NumPy aligns an array for only half of an AVX vector.
Value* stream(Emitter& e, Value* stored, Value* address) {
  auto& b = e.b;
  const auto store = [&](std::int64_t alignment) {
    llvm::StoreInst* made = b.CreateAlignedStore(stored, address, llvm::Align(alignment));
    made->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1))));
    return made;
  };
  const std::int64_t whole = e.target.vector_bytes;
  if (whole == stream_alignment) return store(whole);
  Value* is_aligned =
      b.CreateIsNull(b.CreateAnd(b.CreatePtrToInt(address, b.getInt64Ty()), whole - 1));
  return e.either(
      is_aligned, [&] { return store(whole); }, [&] { return store(stream_alignment); });
}

/// Where the slice that the op's indices name starts. An index that is out of range, and so
/// undefined, is kept within the tile.
Value* slice_start(Emitter& e, const ir::Op& op, std::size_t axis, std::int64_t slice,
                   std::int64_t whole) {
  Value* index = e.b.CreateZExt(e.scalars[op.group(Role::Indices)[axis].id], e.b.getInt64Ty());
  return e.b.CreateAnd(e.b.CreateMul(index, e.index(slice)), e.index(whole - 1));
}

Value* load_from_rows(Emitter& e, ir::Value tile, const Run& run) {
  const ir::Type& type = e.type(tile);
  if (run.lanes > 1 && run.axis + 1 != std::ssize(type.shape)) {
    Value* all = llvm::PoisonValue::get(register_type(e, type, run.lanes));
    for (unsigned lane = 0; lane < run.lanes; ++lane) {
      Run one{run.index};
      one.index[run.axis] = e.b.CreateAdd(run.index[run.axis], e.index(lane));
      all = e.b.CreateInsertElement(all, load_from_rows(e, tile, one), lane);
    }
    return all;
  }
  const Shape rows(type.shape.begin(), type.shape.end() - 1);
  Value* place = e.b.CreateGEP(e.b.getPtrTy(), e.scratch(e.plan.offsets[tile.id]),
                               lane_number(e, rows, run.index));
  return load(e, {e.b.CreateLoad(e.b.getPtrTy(), place), {e.index(1)}}, type,
              {{run.index.back()}, 0, run.lanes});
}

}  // namespace

int vector_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

int contiguous_axis(Emitter& e, const LlvmValues& strides, const Shape& shape) {
  int axis = static_cast<int>(std::min(shape.size(), strides.size())) - 1;
  while (axis >= 0 && (shape[axis] == 1 || strides[axis] != e.index(1))) --axis;
  return axis;
}

Value* load(Emitter& e, const TileRef& tile, const ir::Type& type, const Run& run) {
  const llvm::Align alignment(type.element_size());
  llvm::Type* stored = memory_type(e, type, run.lanes);
  if (is_contiguous(tile, run)) {
    return from_memory(
        e, e.b.CreateAlignedLoad(stored, address_of(e, tile, type, run.index), alignment), type);
  }
  if (Value* crossed = load_crossed(e, tile, type, run)) return from_memory(e, crossed, type);
  Value* result = llvm::PoisonValue::get(stored);
  each_lane(e, tile, type, run, [&](unsigned lane, Value* address) {
    result = e.b.CreateInsertElement(
        result, e.b.CreateAlignedLoad(stored->getScalarType(), address, alignment), lane);
  });
  return from_memory(e, result, type);
}

Value* Reader::read(ir::Value value, const Run& run) {
  const auto [entry, is_new] = known_.try_emplace({value, run});
  if (!is_new) return entry->second;
  const llvm::SaveAndRestore subject(e_.remarked_op, e_.plan.definitions[value.id] != nullptr
                                                         ? e_.plan.definitions[value.id]
                                                         : e_.remarked_op);
  switch (e_.plan.form(value)) {
    case Form::Register: return entry->second = splat_once(e_, e_.scalars[value.id], run.lanes);
    case Form::Fused: return entry->second = compute(*e_.plan.definitions[value.id], run);
    case Form::Window: prefetch_next_tile(e_, value, run); break;
    case Form::Rows: return entry->second = load_from_rows(e_, value, run);
    case Form::Stored: break;
  }
  return entry->second = load(e_, location(e_, value), e_.type(value), run);
}

Value* Reader::compute(const ir::Op& op, const Run& run) {
  const ir::Type& type = e_.type(op.result());
  if (op.is_splat()) return constant(e_, type.element, op.integer(ir::Attr::Value), run.lanes);
  if (op.opcode == Opcode::Constant) {
    const Shape& values = op.list(ir::Attr::Value);
    Value* array = e_.constant_array({values.begin(), values.end()}, type.element_size());
    return load(e_, dense(e_, array, type.shape), type, run);
  }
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
  // A scalar that is only given axes is the same in every lane.
  if (const ir::Value inner = e_.plan.unshaped(source); e_.plan.form(inner) == Form::Register)
    return read(inner, {.lanes = run.lanes});
  const Shape& from = e_.type(source).shape;
  const Shape& to = e_.type(op.result()).shape;
  const std::optional<Shape> axes = ir::source_axes(e_.kernel, op);
  if (op.opcode == Opcode::Reshape && !axes)
    return load(e_, dense(e_, location(e_, source).data, to), e_.type(source), run);
  Run moved{LlvmValues(from.size(), e_.index(0))};
  for (int axis = 0; axis < std::ssize(to); ++axis) {
    const int from_axis = axes ? static_cast<int>((*axes)[axis]) : axis;
    if (from_axis >= 0 && from[from_axis] != 1) {
      moved.index[from_axis] = run.index[axis];
      if (axis == run.axis) moved = {moved.index, from_axis, run.lanes};
    }
    if (op.opcode != Opcode::Extract) continue;
    moved.index[axis] =
        e_.b.CreateAdd(slice_start(e_, op, axis, to[axis], from[axis]), moved.index[axis]);
  }
  Value* elements = read(source, moved);
  return moved.lanes == run.lanes ? elements : splat(e_, elements, run.lanes);
}

Value* lane_number(Emitter& e, const Shape& shape, const LlvmValues& index) {
  Value* lane = e.index(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    lane = e.b.CreateAdd(e.b.CreateMul(lane, e.index(shape[axis])), index[axis]);
  return lane;
}

TileRef dense(Emitter& e, Value* data, const Shape& shape) {
  TileRef tile{data};
  for (const std::int64_t stride : ir::row_major_strides(shape))
    tile.strides.push_back(e.index(stride));
  return tile;
}

TileRef location(Emitter& e, ir::Value value) {
  if (e.plan.form(value) == Form::Window) return e.windows.at(value).place;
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
    Value* address = address_of(e, tile, type, run.index);
    const auto plain = [&] {
      if (tile.to_next != nullptr) prefetch(e, e.b.CreatePtrAdd(address, tile.to_next), 1);
      return e.b.CreateAlignedStore(stored, address, alignment);
    };
    const bool may_stream =
        tile.streams != nullptr && run.lanes * type.element_size() >= stream_alignment;
    may_stream ? e.either(
                     tile.streams, [&] { return stream(e, stored, address); }, plain)
               : plain();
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
  const Shape& shape = e.type(value).shape;
  int axis = contiguous_axis(e, destination.strides, shape);
  if (axis < 0) axis = vector_axis(shape);
  for_each_run(e, shape, axis, crossing_of(e, value, axis), [&](const Run& run) {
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
  const int axis = vector_axis(e.type(result).shape);
  for_each_run(e, e.type(result).shape, axis, crossing_of(e, op, axis),
               [&](const Run& run) { define(e, result, run, Reader(e).compute(op, run)); });
}

void emit_splice(Emitter& e, const ir::Op& op) {
  const ir::Type& type = e.type(op.result());
  const TileRef whole = location(e, op.result());
  const bool inserts = op.opcode == Opcode::Insert;
  const ir::Value piece = op.operand(inserts ? Role::Source : Role::Rhs);
  const Shape& shape = e.type(piece).shape;
  LlvmValues start(shape.size(), e.index(0));
  if (inserts) {
    copy_to_buffer(e, op.result(), op.operand(Role::Accumulator));
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      start[axis] = slice_start(e, op, axis, shape[axis], type.shape[axis]);
  } else {
    copy_to(e, whole, op.operand(Role::Lhs));
    start[op.integer(ir::Attr::Dimension)] = e.index(shape[op.integer(ir::Attr::Dimension)]);
  }
  copy_to(e, {address_of(e, whole, type, start), whole.strides}, piece);
}

void emit_repack(Emitter& e, const ir::Op& op) {
  const ir::Value source = op.operand(Role::Source);
  const bool packs = op.opcode == Opcode::Pack;
  const ir::Type& numbers = e.type(packs ? source : op.result());
  const int bits = ir::bit_width(numbers.element);
  Value* result = location(e, op.result()).data;
  Value* copy = bits < 8 ? e.temporary(e.type(source).tile_bytes()) : result;
  copy_to(e, dense(e, copy, e.type(source).shape), source);
  if (bits < 8)
    e.call(packs ? "tilework_pack" : "tilework_unpack",
           {result, copy, e.index(numbers.shape[0]), e.index(bits)});
}

}  // namespace tilework::cpu
