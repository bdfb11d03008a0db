// Matrix products. The right operand is packed into panels a few vectors wide. A micro-kernel then
// keeps a strip of rows of one panel's sums in registers while it runs over k. Bytes are widened to
// 16 bits and taken two steps of k at a time, which is exact and is one instruction on x86.
#include <llvm/Analysis/VectorUtils.h>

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
// Up to here, the rows of a dense right operand do not crowd each other out of the nearest cache.
constexpr std::int64_t max_unpacked_row_bytes = 256;
constexpr std::int64_t max_unpacked_bytes = 16384;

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
        fold_(op.opcode == ir::Opcode::MmaI && depth_ > 1 ? 2 : 1),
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
      if (!reads_rhs_in_place()) pack_rhs();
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
    const std::optional<std::size_t> offset = e_.plan.stored_at(value);
    TileRef tile =
        offset ? dense(e_, e_.scratch(*offset), e_.type(value).shape) : location(e_, value);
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

  /// The type in which the factors are multiplied.
  ir::Type factor_type() const { return fold_ == 2 ? ir::Type::tile(ir::Scalar::I16) : number_; }

  /// A run of one of the factors, in that type.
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
    return b_.CreateIntCast(elements, register_type(e_, factor_type(), run.lanes), is_signed);
  }

  Value* temporary(std::int64_t elements) {
    return e_.temporary(elements * number_.element_size());
  }

  /// The left operand is only read one element at a time, so any layout will do.
  bool reads_lhs_in_place() const {
    const ir::Value lhs = op_.operand(Role::Lhs);
    return (e_.plan.form(lhs) == Form::Window || e_.plan.stored_at(lhs)) &&
           e_.type(lhs).element == number_.element;
  }

  /// Packing does not pay for a single strip, nor for a small tile that is dense already.
  bool reads_rhs_in_place() {
    if (rows_ <= short_strip_rows) return true;
    const ir::Value rhs = op_.operand(Role::Rhs);
    const std::int64_t row_bytes = columns_ * number_.element_size();
    return e_.plan.form(rhs) != Form::Fused && e_.type(rhs).element == number_.element &&
           row_bytes <= max_unpacked_row_bytes && depth_ * row_bytes <= max_unpacked_bytes &&
           matrix(rhs).strides == LlvmValues{e_.index(columns_), e_.index(1)};
  }

  void prepare_lhs() {
    if (reads_lhs_in_place()) {
      lhs_ = matrix(op_.operand(Role::Lhs));
      return;
    }
    lhs_ = dense(e_, temporary(rows_ * steps()), {rows_, steps()});
    const TileRef factors = dense(e_, lhs_.data, {rows_, depth_});
    for_each_run(
        e_, {rows_, depth_},
        [&](const Run& run) { write(e_, factors, factor_type(), run, factor(Role::Lhs, run)); },
        op_.opcode == ir::Opcode::MmaScaled ? smallest_scaled_group : 2 * fold_ * native_lanes(e_));
  }

  std::int64_t steps() const { return depth_ / fold_; }

  Value* packed(Value* column, Value* step) {
    return address_of(e_, {panels_, {e_.index(steps()), e_.index(panel_)}}, number_,
                      {column, step});
  }

  /// One step's row of the panel that starts at the column, in the type of the sums.
  Value* panel_row(Value* column, Value* step) {
    const auto lanes = static_cast<unsigned>(panel_);
    const auto row = [&](Value* k) {
      return factor(Role::Rhs, {{k, column}, lanes > 1 ? 1 : -1, lanes});
    };
    if (fold_ == 1) return row(step);
    Value* even = b_.CreateShl(step, 1);
    llvm::Type* halves = llvm::FixedVectorType::get(b_.getInt16Ty(), lanes);
    Value* first = b_.CreateBitCast(row(even), halves);
    Value* second = b_.CreateBitCast(row(b_.CreateAdd(even, e_.index(1))), halves);
    return b_.CreateBitCast(
        b_.CreateShuffleVector(first, second, llvm::createInterleaveMask(lanes, 2)),
        register_type(e_, number_, lanes));
  }

  void pack_rhs() {
    panels_ = temporary(steps() * columns_);
    e_.repeat(steps(), 1, [&](Value* step) {
      e_.repeat(columns_, panel_, [&](Value* column) {
        b_.CreateAlignedStore(panel_row(column, step), packed(column, step), alignment());
      });
    });
  }

  /// The same row as native vectors.
  LlvmValues panel_vectors(Value* column, Value* step) {
    const auto lanes = static_cast<unsigned>(lanes_);
    Value* row = panels_ != nullptr ? packed(column, step) : panel_row(column, step);
    LlvmValues vectors;
    for (unsigned first = 0; first < panel_; first += lanes) {
      if (panels_ != nullptr) {
        vectors.push_back(
            b_.CreateAlignedLoad(register_type(e_, number_, lanes), plus(row, first), alignment()));
      } else {
        vectors.push_back(lanes == panel_ ? row
                                          : b_.CreateShuffleVector(
                                                row, llvm::createSequentialMask(first, lanes, 0)));
      }
    }
    return vectors;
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

  void strip(Value* row, std::int64_t height) {
    LlvmValues lhs_rows;
    for (std::int64_t i = 0; i < height; ++i) {
      lhs_rows.push_back(address_of(e_, lhs_, number_, {b_.CreateAdd(row, e_.index(i))}));
    }
    e_.repeat(columns_, panel_, [&](Value* column) {
      micro_kernel(lhs_rows, column, address_of(e_, sums_, number_, {row, column}));
    });
  }

  /// Those that lie past the end of the array which the sums are for are left out.
  void strips(std::int64_t first, std::int64_t count, std::int64_t height) {
    const auto store = e_.product_stores.find(&op_);
    Value* wanted =
        store != e_.product_stores.end() ? rows_to_be_stored(e_, *store->second) : nullptr;
    e_.repeat(count, height, [&](Value* offset) {
      Value* row = b_.CreateAdd(offset, e_.index(first));
      prefetch_for_later(row, height);
      if (wanted == nullptr) return strip(row, height);
      e_.when(b_.CreateICmpSLT(row, wanted), [&] { strip(row, height); });
    });
  }

  /// In each lane, the sum of the products of the lower halves and of the upper halves.
  Value* multiply_pairs(Value* x, Value* y) {
    const auto lanes = static_cast<unsigned>(lanes_);
    const auto halves = [&](Value* pairs) {
      return b_.CreateSExt(
          b_.CreateBitCast(pairs, llvm::FixedVectorType::get(b_.getInt16Ty(), 2 * lanes)),
          register_type(e_, number_, 2 * lanes));
    };
    Value* left = halves(x);
    Value* products = b_.CreateMul(left, halves(y));
    Value* lower = b_.CreateShuffleVector(products, llvm::createStrideMask(0, 2, lanes));
    Value* upper = b_.CreateShuffleVector(products, llvm::createStrideMask(1, 2, lanes));
    return b_.CreateBitCast(b_.CreateAdd(lower, upper), x->getType());
  }

  Value* multiply_add(Value* x, Value* y, Value* sum) {
    if (!ir::is_float(number_.element))
      return b_.CreateAdd(sum, fold_ == 2 ? multiply_pairs(x, y) : b_.CreateMul(x, y));
    return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {sum->getType()}, {x, y, sum});
  }

  void micro_kernel(const LlvmValues& lhs_rows, Value* first_column, Value* corner) {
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
    const std::int64_t unrolled = std::min(steps(), unrolled_depth / fold_);
    sums = e_.fold(steps(), unrolled, sums, [&](Value* first, LlvmValues state) {
      for (std::int64_t i = 0; i < unrolled; ++i) {
        Value* k = b_.CreateNSWAdd(first, e_.index(i));
        const LlvmValues right = panel_vectors(first_column, k);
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
  std::int64_t fold_;  // How many elements along k make one step.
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
