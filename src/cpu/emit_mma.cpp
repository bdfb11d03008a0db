// Matrix products. The right operand is packed into panels a few vectors wide. A micro-kernel then
// keeps a strip of rows of one panel's sums in registers while it runs over k.
#include "cpu/emitter.h"
#include "support/memory.h"

namespace tilework::cpu {
namespace {

using ir::Role;
using llvm::Value;

// With two or four vectors to a row, six rows of sums fill three quarters of the registers, which
// leaves enough for one row of the panel and a broadcast element.
constexpr std::int64_t strip_rows = 6;
constexpr std::int64_t short_strip_rows = 4;
constexpr std::int64_t unrolled_depth = 4;
constexpr std::int64_t smallest_scaled_group = 16;
// The processor follows a longer row by itself.
constexpr std::int64_t max_prefetched_row_bytes = 512;

class Product {
 public:
  Product(Emitter& e, const ir::Op& op)
      : e_(e),
        b_(e.b),
        op_(op),
        halves_(e.type(op.result()).element == ir::Scalar::F16),
        number_(ir::Type::tile(halves_ ? ir::Scalar::F32 : e.type(op.result()).element)),
        rows_(e.type(op.result()).shape.end()[-2]),
        columns_(e.type(op.result()).shape.back()),
        depth_(e.type(op.operand(Role::Lhs)).shape.back()),
        lanes_(std::min<std::int64_t>(columns_, e.target.vector_bytes / number_.element_size())),
        panel_(std::min(columns_, lanes_ * e.target.vector_registers / 8)) {}

  void emit() {
    copy_to_buffer(e_, op_.result(), op_.operand(Role::Accumulator));
    const Shape& shape = e_.type(op_.result()).shape;
    e_.repeat(shape.size() == 3 ? shape[0] : 1, 1, [&](Value* batch) {
      if (shape.size() == 3) batch_ = batch;
      const TileRef result = matrix(op_.result());
      const ir::Type& held = e_.type(op_.result());
      sums_ = halves_ ? dense(e_, temporary(rows_ * columns_), {rows_, columns_}) : result;
      if (halves_) {
        for_each_run(e_, {rows_, columns_}, [&](const Run& run) {
          write(e_, sums_, number_, run, widen(e_, load(e_, result, held, run), held.element));
        });
      }
      prepare_lhs();
      pack_rhs();
      predict_rhs();
      // A last strip of two rows would have too few sums to hide the latency of their additions.
      const std::int64_t rest =
          rows_ % strip_rows == 2 && rows_ > strip_rows ? 2 * short_strip_rows : rows_ % strip_rows;
      strips(0, rows_ - rest, strip_rows);
      strips(rows_ - rest, rest, std::min(rest, short_strip_rows));
      if (!halves_) return;
      for_each_run(e_, {rows_, columns_}, [&](const Run& run) {
        write(e_, result, held, run, narrow(e_, load(e_, sums_, number_, run), held.element));
      });
    });
  }

 private:
  /// The current batch's matrix, of a tile that is in memory.
  TileRef matrix(ir::Value value) {
    TileRef tile = location(e_, value);
    if (batch_ == nullptr) return tile;
    return {address_of(e_, tile, e_.type(value), {batch_}), {tile.strides[1], tile.strides[2]}};
  }

  /// For a run of a factor that lies within one group along k.
  Value* scale(Role role, Run run) {
    const unsigned lanes = run.lanes;
    const ir::Value scales = op_.operand(role == Role::Lhs ? Role::LhsScale : Role::RhsScale);
    const std::size_t k = run.index.size() - (role == Role::Lhs ? 1 : 2);
    run.index[k] = b_.CreateUDiv(run.index[k], e_.index(depth_ / e_.type(scales).shape[k]));
    if (role == Role::Lhs) run = {run.index};
    Value* wide = widen(e_, Reader(e_).read(scales, run), e_.type(scales).element);
    return role == Role::Lhs ? splat(e_, wide, lanes) : wide;
  }

  /// A run of one of the factors, in the type of the sums.
  Value* factor(Role role, Run run) {
    if (batch_ != nullptr) {
      run.index.insert(run.index.begin(), batch_);
      if (run.axis >= 0) ++run.axis;
    }
    const ir::Value value = op_.operand(role);
    Value* elements = Reader(e_).read(value, run);
    if (ir::is_float(number_.element)) {
      Value* wide = widen(e_, elements, e_.type(value).element);
      return op_.opcode == ir::Opcode::MmaScaled ? b_.CreateFMul(wide, scale(role, run)) : wide;
    }
    const bool is_signed = op_.flag(role == Role::Lhs ? ir::Attr::Signed : ir::Attr::RhsSigned);
    return b_.CreateIntCast(elements, register_type(e_, number_, run.lanes), is_signed);
  }

  Value* temporary(std::int64_t elements) {
    return e_.temporary(elements * number_.element_size());
  }

  /// The left operand is only read one element at a time, so any layout will do.
  bool reads_lhs_in_place() const {
    const ir::Value lhs = op_.operand(Role::Lhs);
    return e_.plan.form(lhs) != Form::Fused && e_.type(lhs).element == number_.element;
  }

  void prepare_lhs() {
    if (reads_lhs_in_place()) {
      lhs_ = matrix(op_.operand(Role::Lhs));
      return;
    }
    lhs_ = dense(e_, temporary(rows_ * depth_), {rows_, depth_});
    for_each_run(
        e_, {rows_, depth_},
        [&](const Run& run) { write(e_, lhs_, number_, run, factor(Role::Lhs, run)); },
        op_.opcode == ir::Opcode::MmaScaled ? smallest_scaled_group : 0);
  }

  Value* packed(Value* column, Value* k) {
    return address_of(e_, {panels_, {e_.index(depth_), e_.index(panel_)}}, number_, {column, k});
  }

  void pack_rhs() {
    panels_ = temporary(depth_ * columns_);
    e_.repeat(depth_, 1, [&](Value* k) {
      e_.repeat(columns_, panel_, [&](Value* column) {
        Value* row =
            factor(Role::Rhs, {{k, column}, panel_ > 1 ? 1 : -1, static_cast<unsigned>(panel_)});
        b_.CreateAlignedStore(row, packed(column, k), alignment());
      });
    });
  }

  llvm::Align alignment() const { return llvm::Align(lanes_ * number_.element_size()); }

  Value* plus(Value* address, std::int64_t elements) {
    return b_.CreateConstGEP1_64(register_type(e_, number_), address, elements);
  }

  /// A loop over k takes the right operand from its array at even steps, so the last step tells
  /// where the next tile lies.
  void predict_rhs() {
    const ir::Value rhs = op_.operand(Role::Rhs);
    if (e_.plan.form(rhs) != Form::Window) return;
    llvm::IRBuilder<> entry(&e_.function->getEntryBlock(), e_.function->getEntryBlock().begin());
    Value* previous = entry.CreateAlloca(b_.getPtrTy());
    entry.CreateStore(llvm::ConstantPointerNull::get(b_.getPtrTy()), previous);
    next_rhs_ = matrix(rhs);
    Value* step =
        b_.CreatePtrDiff(b_.getInt8Ty(), next_rhs_.data, b_.CreateLoad(b_.getPtrTy(), previous));
    b_.CreateStore(next_rhs_.data, previous);
    next_rhs_.data = b_.CreateGEP(b_.getInt8Ty(), next_rhs_.data, step);
  }

  void prefetch_rows(const TileRef& tile, const ir::Type& type, Value* first, std::int64_t count) {
    constexpr int for_reading = 0;
    constexpr int second_level = 2;
    constexpr int data = 1;
    e_.repeat(count, 1, [&](Value* offset) {
      Value* row = address_of(e_, tile, type, {b_.CreateAdd(first, offset)});
      const std::int64_t bytes =
          std::min(type.shape.back() * type.element_size(), max_prefetched_row_bytes);
      for (std::int64_t byte = 0; byte < bytes; byte += cache_line_bytes) {
        b_.CreateIntrinsic(
            llvm::Intrinsic::prefetch, {b_.getPtrTy()},
            {b_.CreateConstGEP1_64(b_.getInt8Ty(), row, byte), b_.getInt32(for_reading),
             b_.getInt32(second_level), b_.getInt32(data)});
      }
    });
  }

  /// The rows of a tile are too short and too far apart for the processor to see them coming. Each
  /// strip asks for the next strip of the left operand, and for its share of the next right one.
  void prefetch_for_later(Value* row, std::int64_t height) {
    const ir::Value lhs = op_.operand(Role::Lhs);
    if (reads_lhs_in_place() && e_.plan.form(lhs) == Form::Window) {
      prefetch_rows(lhs_, e_.type(lhs), b_.CreateAdd(row, e_.index(height)), height);
    }
    if (next_rhs_.data == nullptr) return;
    Value* first = b_.CreateUDiv(b_.CreateMul(row, e_.index(depth_)), e_.index(rows_));
    prefetch_rows(next_rhs_, e_.type(op_.operand(Role::Rhs)), first,
                  (height * depth_ + rows_ - 1) / rows_);
  }

  void strips(std::int64_t first, std::int64_t count, std::int64_t height) {
    e_.repeat(count, height, [&](Value* offset) {
      Value* row = b_.CreateAdd(offset, e_.index(first));
      LlvmValues lhs_rows;
      for (std::int64_t i = 0; i < height; ++i) {
        lhs_rows.push_back(address_of(e_, lhs_, number_, {b_.CreateAdd(row, e_.index(i))}));
      }
      prefetch_for_later(row, height);
      e_.repeat(columns_, panel_, [&](Value* column) {
        micro_kernel(lhs_rows, packed(column, e_.index(0)),
                     address_of(e_, sums_, number_, {row, column}));
      });
    });
  }

  Value* multiply_add(Value* x, Value* y, Value* sum) {
    if (!ir::is_float(number_.element)) return b_.CreateAdd(sum, b_.CreateMul(x, y));
    return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {sum->getType()}, {x, y, sum});
  }

  void micro_kernel(const LlvmValues& lhs_rows, Value* panel, Value* corner) {
    llvm::Type* element = register_type(e_, number_);
    llvm::Type* vector = register_type(e_, number_, static_cast<unsigned>(lanes_));
    LlvmValues places;
    LlvmValues sums;
    for (std::int64_t row = 0; row < std::ssize(lhs_rows); ++row) {
      for (std::int64_t column = 0; column < panel_; column += lanes_) {
        places.push_back(plus(corner, row * columns_ + column));
        sums.push_back(b_.CreateAlignedLoad(vector, places.back(), alignment()));
      }
    }
    const std::int64_t unrolled = std::min(depth_, unrolled_depth);
    sums = e_.fold(depth_, unrolled, sums, [&](Value* first, LlvmValues state) {
      for (std::int64_t i = 0; i < unrolled; ++i) {
        Value* k = b_.CreateNSWAdd(first, e_.index(i));
        Value* panel_row = b_.CreateGEP(element, panel, b_.CreateMul(k, e_.index(panel_)));
        LlvmValues right;
        for (std::int64_t column = 0; column < panel_; column += lanes_) {
          right.push_back(b_.CreateAlignedLoad(vector, plus(panel_row, column), alignment()));
        }
        auto sum = state.begin();
        for (Value* row : lhs_rows) {
          Value* left =
              b_.CreateLoad(element, address_of(e_, {row, {lhs_.strides[1]}}, number_, {k}));
          left = splat(e_, left, static_cast<unsigned>(lanes_));
          for (Value* each : right) {
            *sum = multiply_add(left, each, *sum);
            ++sum;
          }
        }
      }
      return state;
    });
    for (std::size_t i = 0; i < sums.size(); ++i)
      b_.CreateAlignedStore(sums[i], places[i], alignment());
  }

  Emitter& e_;
  llvm::IRBuilder<>& b_;
  const ir::Op& op_;
  bool halves_;  // The sums are f16, and are worked on as f32.
  ir::Type number_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t lanes_;
  std::int64_t panel_;  // Its width in elements.
  Value* batch_ = nullptr;
  TileRef sums_;
  TileRef lhs_;
  TileRef next_rhs_;
  Value* panels_ = nullptr;
};

}  // namespace

void emit_mma(Emitter& e, const ir::Op& op) { Product(e, op).emit(); }

}  // namespace tilework::cpu
