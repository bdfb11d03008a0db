// The ops that reach beyond a block: loads, stores, atomics, prints and asserts.
#include "cpu/emitter.h"

namespace tilework::cpu {
namespace {

using ir::Opcode;
using ir::Role;
using llvm::Value;

Value* unsigned_index(Emitter& e, ir::Value scalar) {
  return e.b.CreateZExt(e.scalars[scalar.id], e.b.getInt64Ty());
}

/// One tile of a view. An interior tile is used where it lies. An edge tile passes through a dense
/// copy, so that one unmasked loop nest serves both.
class ViewTile {
 public:
  ViewTile(Emitter& e, const ir::Op& access)
      : e_(e),
        view_(e.views.at(access.operand(Role::Address))),
        type_(ir::Type::tile(e.type(access.operand(Role::Address)).element,
                             e.type(access.operand(Role::Address)).shape)),
        is_edge_(e.b.getFalse()) {
    LlvmValues first;
    for (std::size_t axis = 0; axis < type_.shape.size(); ++axis) {
      Value* size = e.index(type_.shape[axis]);
      first.push_back(e.b.CreateMul(unsigned_index(e, access.group(Role::Indices)[axis]), size));
      available_.push_back(e.b.CreateSub(view_.extents[axis], first.back()));
      is_edge_ = e.b.CreateOr(e.b.CreateICmpSLT(available_.back(), size), is_edge_);
    }
    origin_ = address_of(e, {view_.data, view_.strides}, type_, first);
  }

  Value* is_edge() const { return is_edge_; }

  /// In the array, or for an edge tile in `staging`.
  TileRef place(const TileRef& staging) const {
    TileRef tile{e_.b.CreateSelect(is_edge_, staging.data, origin_)};
    for (std::size_t axis = 0; axis < type_.shape.size(); ++axis) {
      Value* stride = view_.strides[axis];
      const bool same = stride == staging.strides[axis];
      tile.strides.push_back(same ? stride
                                  : e_.b.CreateSelect(is_edge_, staging.strides[axis], stride));
    }
    return tile;
  }

  void transfer(const char* routine, const TileRef& staging) const {
    Value* element_size = e_.index(type_.element_size());
    LlvmValues axes;  // As EdgeAxis.
    for (std::size_t axis = 0; axis < type_.shape.size(); ++axis) {
      axes.insert(axes.end(), {e_.index(type_.shape[axis]), available_[axis],
                               e_.b.CreateMul(view_.strides[axis], element_size)});
    }
    e_.call(routine, {staging.data, origin_, e_.table(axes), e_.index(std::ssize(type_.shape)),
                      element_size});
  }

 private:
  Emitter& e_;
  const View& view_;
  ir::Type type_;
  LlvmValues available_;
  Value* is_edge_;
  Value* origin_;
};

/// A run of a load or a store through pointers.
class PointerRun {
 public:
  PointerRun(Emitter& e, const ir::Op& op, const Run& run)
      : e_(e),
        op_(op),
        run_(run),
        reader_(e),
        type_(ir::Type::tile(e.type(op.operand(Role::Address)).element)),
        alignment_(type_.element_size()),
        consecutive_(run.lanes == 1 ||
                     is_consecutive(e.kernel, e.plan, op.operand(Role::Address), run.axis)),
        address_(reader_.read(op.operand(Role::Address), consecutive_ ? Run{run.index} : run)),
        mask_(operand(Role::Mask)) {}

  Value* load() {
    llvm::Type* stored = memory_type(e_, type_, run_.lanes);
    Value* padding = operand(Role::Padding);
    padding =
        padding != nullptr ? to_memory(e_, padding, type_) : llvm::Constant::getNullValue(stored);
    Value* loaded = nullptr;
    if (!consecutive_) {
      loaded = e_.b.CreateMaskedGather(stored, address_, alignment_, mask_, padding);
    } else if (mask_ != nullptr && run_.lanes > 1) {
      loaded = e_.b.CreateMaskedLoad(stored, address_, alignment_, mask_, padding);
    } else {
      loaded =
          if_active(padding, [&] { return e_.b.CreateAlignedLoad(stored, address_, alignment_); });
    }
    return from_memory(e_, loaded, type_);
  }

  void store() {
    Value* stored = to_memory(e_, operand(Role::Source), type_);
    if (!consecutive_) {
      e_.b.CreateMaskedScatter(stored, address_, alignment_, mask_);
    } else if (mask_ == nullptr) {
      e_.b.CreateAlignedStore(stored, address_, alignment_);
    } else if (run_.lanes > 1) {
      e_.b.CreateMaskedStore(stored, address_, alignment_, mask_);
    } else {
      e_.when(mask_, [&] { e_.b.CreateAlignedStore(stored, address_, alignment_); });
    }
  }

  /// For a run of one lane.
  Value* add_atomically() {
    Value* amount = operand(Role::Source);
    llvm::Type* held = amount->getType();
    return if_active(llvm::Constant::getNullValue(held), [&] {
      const auto kind =
          ir::is_float(type_.element) ? llvm::AtomicRMWInst::FAdd : llvm::AtomicRMWInst::Add;
      Value* typed =
          type_.element == ir::Scalar::F16 ? e_.b.CreateBitCast(amount, e_.b.getHalfTy()) : amount;
      return e_.b.CreateBitCast(
          e_.b.CreateAtomicRMW(kind, address_, typed, alignment_, llvm::AtomicOrdering::Monotonic),
          held);
    });
  }

 private:
  Value* operand(Role role) {
    return op_.operand(role) ? reader_.read(op_.operand(role), run_) : nullptr;
  }

  Value* if_active(Value* otherwise, const std::function<Value*()>& access) {
    if (mask_ == nullptr) return access();
    Value* value = nullptr;
    const auto [taken, skipped] = e_.when(mask_, [&] { value = access(); });
    llvm::PHINode* result = e_.b.CreatePHI(otherwise->getType(), 2);
    result->addIncoming(value, taken);
    result->addIncoming(otherwise, skipped);
    return result;
  }

  Emitter& e_;
  const ir::Op& op_;
  const Run& run_;
  Reader reader_;
  ir::Type type_;
  llvm::Align alignment_;
  bool consecutive_;
  Value* address_;
  Value* mask_;
};

void report_failure(Emitter& e, const ir::Op& check, const Run& at) {
  Reader reader(e);
  LlvmValues details;
  for (const ir::Value detail : check.group(Role::Details)) {
    details.push_back(e.b.CreateSExt(reader.read(detail, at), e.b.getInt64Ty()));
  }
  const Shape& shape = e.type(check.operand(Role::Condition)).shape;
  Value* lane = e.index(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    lane = e.b.CreateAdd(e.b.CreateMul(lane, e.index(shape[axis])), at.index[axis]);
  }
  auto* call = llvm::cast<llvm::CallInst>(
      e.call("tilework_fail", {e.context(), e.index(e.sites.at(&check)), lane, e.table(details)}));
  call->addFnAttr(llvm::Attribute::Cold);
  e.b.CreateBr(e.exit);
}

}  // namespace

void emit_tensor_view(Emitter& e, const ir::Op& op) {
  const auto sizes = [&](const Shape& declared, Role role) {
    LlvmValues values;
    auto given = op.group(role).begin();
    for (const std::int64_t size : declared) {
      values.push_back(size == ir::dynamic ? unsigned_index(e, *given++) : e.index(size));
    }
    return values;
  };
  const ir::Type& type = e.type(op.result());
  e.views[op.result()] = {e.scalars[op.operand(Role::Address).id],
                          sizes(type.extents, Role::Extents), sizes(type.strides, Role::Strides)};
}

void emit_view_access(Emitter& e, const ir::Op& op) {
  const ViewTile tile(e, op);
  if (op.opcode == Opcode::StoreView) {
    const ir::Value source = op.operand(Role::Source);
    const TileRef staging =
        dense(e, e.temporary(e.type(source).tile_bytes()), e.type(source).shape);
    copy_to(e, tile.place(staging), source);
    e.when(tile.is_edge(), [&] { tile.transfer("tilework_store_edge", staging); });
    return;
  }
  const ir::Value result = op.result();
  const TileRef staging = dense(e, e.scratch(e.plan.offsets[result.id]), e.type(result).shape);
  const auto copy = [&] { tile.transfer("tilework_load_edge", staging); };
  if (e.plan.form(result) == Form::Stored) {
    copy();
    return;
  }
  e.when(tile.is_edge(), copy);
  e.windows[result] = tile.place(staging);
}

void emit_pointer_access(Emitter& e, const ir::Op& op) {
  const auto access = [&](const Run& run) {
    PointerRun pointers(e, op, run);
    if (op.opcode == Opcode::StorePtr) {
      pointers.store();
    } else {
      define(e, op.result(), run,
             op.opcode == Opcode::LoadPtr ? pointers.load() : pointers.add_atomically());
    }
  };
  for_each_run(e, e.type(op.operand(Role::Address)).shape, access,
               op.opcode == Opcode::AtomicRmw ? 1 : e.target.vector_bytes / 4);
}

void emit_print(Emitter& e, const ir::Op& op) {
  LlvmValues items;
  for (const ir::Value item : op.group(Role::Items)) {
    items.push_back(e.temporary(e.type(item).tile_bytes()));
    copy_to(e, dense(e, items.back(), e.type(item).shape), item);
  }
  Value* printed = e.call("tilework_print", {e.context(), e.index(e.sites.at(&op)), e.table(items)},
                          e.b.getInt64Ty());
  e.when(e.b.CreateIsNull(printed), [&] { e.b.CreateBr(e.exit); });
}

void emit_assert(Emitter& e, const ir::Op& op) {
  const ir::Value condition = op.operand(Role::Condition);
  for_each_run(e, e.type(condition).shape, [&](const Run& run) {
    Value* failures =
        e.b.CreateBitCast(e.b.CreateNot(Reader(e).read(condition, run)), e.b.getIntNTy(run.lanes));
    e.when(e.b.CreateIsNotNull(failures), [&] {
      Run first{run.index};
      if (run.lanes > 1) {
        Value* wide = e.b.CreateZExt(failures, e.b.getInt64Ty());
        Value* lane = e.b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, wide, e.b.getTrue());
        first.index[run.axis] = e.b.CreateAdd(run.index[run.axis], lane);
      }
      report_failure(e, op, first);
    });
  });
}

}  // namespace tilework::cpu
