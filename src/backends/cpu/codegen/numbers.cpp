// How elements are held in registers and in memory, and conversions between their types.
#include <cmath>

#include "backends/cpu/codegen/emitter.h"

namespace tilework::cpu {
namespace {

namespace intrinsic = llvm::Intrinsic;

constexpr unsigned bf16_dropped_bits = 16;
constexpr std::uint32_t quiet_nan = 0x7FC00000;

/// The bits of a float, rounded to nearest even with the lowest ones cleared.
Value* round_bits(Emitter& e, Value* value, unsigned dropped) {
  auto& b = e.b;
  Value* bits = b.CreateBitCast(value, shaped_like(value, b.getInt32Ty()));
  Value* odd = b.CreateAnd(b.CreateLShr(bits, dropped), 1);
  Value* raised = b.CreateAdd(b.CreateAdd(bits, odd), integer_like(bits, (1 << (dropped - 1)) - 1));
  return b.CreateSelect(b.CreateFCmpUNO(value, value), integer_like(bits, quiet_nan),
                        b.CreateAnd(raised, integer_like(bits, -(1 << dropped))));
}

Value* cut_to_tf32(Emitter& e, Value* value) {
  auto& b = e.b;
  Value* bits = b.CreateBitCast(value, shaped_like(value, b.getInt32Ty()));
  Value* cut = b.CreateAnd(bits, integer_like(bits, -(1 << ir::tf32_unused_bits)));
  return b.CreateBitCast(
      b.CreateSelect(b.CreateFCmpUNO(value, value), integer_like(bits, quiet_nan), cut),
      value->getType());
}

/// A double as a float whose last bit notes any loss, so that rounding again is still exact.
Value* round_to_odd(Emitter& e, Value* value) {
  auto& b = e.b;
  Value* nearest = b.CreateFPTrunc(value, shaped_like(value, b.getFloatTy()));
  Value* back = b.CreateFPExt(nearest, value->getType());
  Value* bits = b.CreateBitCast(nearest, shaped_like(value, b.getInt32Ty()));
  Value* overshot = b.CreateFCmpOGT(b.CreateUnaryIntrinsic(intrinsic::fabs, back),
                                    b.CreateUnaryIntrinsic(intrinsic::fabs, value));
  bits = b.CreateSub(bits, b.CreateZExt(overshot, bits->getType()));
  bits = b.CreateOr(bits, b.CreateZExt(b.CreateFCmpONE(back, value), bits->getType()));
  return b.CreateBitCast(bits, nearest->getType());
}

/// As a saturating `ftoi`: a NaN gives 0, and a value out of range the nearest integer.
Value* truncate(Emitter& e, Value* x, llvm::Type* result, bool is_signed) {
  auto& b = e.b;
  const unsigned bits = result->getScalarSizeInBits();
  const double bound = std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0));
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto whole = [&](const llvm::APInt& value) {
    return llvm::ConstantInt::get(result, value);
  };
  Value* zero = llvm::Constant::getNullValue(result);
  Value* value = is_signed
                     ? b.CreateSelect(b.CreateFCmpUNO(x, x), zero, b.CreateFPToSI(x, result))
                     : b.CreateSelect(b.CreateFCmpULE(x, real(0)), zero, b.CreateFPToUI(x, result));
  value = b.CreateSelect(
      b.CreateFCmpOGE(x, real(bound)),
      whole(is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)),
      value);
  if (!is_signed) return value;
  return b.CreateSelect(b.CreateFCmpOLE(x, real(-bound)),
                        whole(llvm::APInt::getSignedMinValue(bits)), value);
}

Value* to_float(Emitter& e, Value* x, Scalar element, bool is_signed) {
  auto& b = e.b;
  if (x->getType()->isIntOrIntVectorTy(64) && element != Scalar::F64) {
    // Bits that a double would round away are noted in the lowest bit that it keeps. Even an f32
    // needs this, since LLVM 19 converts AArch64's vectors through doubles.
    constexpr std::int64_t lost = 0x7FF;
    Value* noted =
        b.CreateAnd(b.CreateOr(x, b.CreateAdd(b.CreateAnd(x, lost), integer_like(x, lost))), ~lost);
    Value* magnitude = is_signed ? b.CreateBinaryIntrinsic(intrinsic::abs, x, b.getFalse()) : x;
    x = b.CreateSelect(b.CreateICmpULT(magnitude, integer_like(x, std::int64_t{1} << 53)), x,
                       noted);
  }
  llvm::Type* wide = shaped_like(x, element == Scalar::F32 ? b.getFloatTy() : b.getDoubleTy());
  return narrow(e, is_signed ? b.CreateSIToFP(x, wide) : b.CreateUIToFP(x, wide), element);
}

Value* look_up_tiny(Emitter& e, Value* value, Scalar element) {
  auto& b = e.b;
  std::vector<ir::Bits> floats(std::size_t{1} << ir::bit_width(element));
  for (std::size_t i = 0; i < floats.size(); ++i)
    floats[i] = ir::float_bits(ir::float_value(i, element), Scalar::F32);
  Value* place = b.CreateGEP(b.getFloatTy(), e.constant_array(std::move(floats), sizeof(float)),
                             b.CreateZExt(value, shaped_like(value, b.getInt32Ty())));
  if (lanes_of(value) == 1) return b.CreateLoad(b.getFloatTy(), place);
  return b.CreateMaskedGather(shaped_like(value, b.getFloatTy()), place,
                              llvm::Align(sizeof(float)));
}

}  // namespace

unsigned lanes_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

llvm::Type* register_type(Emitter& e, const ir::Type& type, unsigned lanes) {
  llvm::Type* element = e.b.getIntNTy(ir::bit_width(type.element));
  if (type.element == Scalar::F32 || type.element == Scalar::TF32) element = e.b.getFloatTy();
  if (type.element == Scalar::F64) element = e.b.getDoubleTy();
  if (type.pointer) element = e.b.getPtrTy();
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::Type* memory_type(Emitter& e, const ir::Type& type, unsigned lanes) {
  const bool small = ir::bit_width(type.element) < 8 && !type.pointer;
  return register_type(e, small ? ir::Type::tile(Scalar::I8) : type, lanes);
}

Value* from_memory(Emitter& e, Value* stored, const ir::Type& type) {
  llvm::Type* held = register_type(e, type, lanes_of(stored));
  return held->isIntOrIntVectorTy(1) ? e.b.CreateIsNotNull(stored) : e.b.CreateTrunc(stored, held);
}

Value* to_memory(Emitter& e, Value* value, const ir::Type& type) {
  return e.b.CreateZExt(value, memory_type(e, type, lanes_of(value)));
}

Value* splat(Emitter& e, Value* scalar, unsigned lanes) {
  return lanes == 1 ? scalar : e.b.CreateVectorSplat(lanes, scalar);
}

Value* constant(Emitter& e, Scalar element, ir::Bits bits, unsigned lanes) {
  Value* pattern = e.b.getIntN(ir::bit_width(element), bits);
  return splat(e, e.b.CreateBitCast(pattern, register_type(e, ir::Type::tile(element))), lanes);
}

Value* widen(Emitter& e, Value* value, Scalar element) {
  auto& b = e.b;
  llvm::Type* wide = shaped_like(value, b.getFloatTy());
  if (element == Scalar::F16)
    return b.CreateFPExt(b.CreateBitCast(value, shaped_like(value, b.getHalfTy())), wide);
  if (ir::is_tiny_float(element)) return look_up_tiny(e, value, element);
  if (element != Scalar::BF16) return value;
  Value* bits = b.CreateZExt(value, shaped_like(value, b.getInt32Ty()));
  return b.CreateBitCast(b.CreateShl(bits, bf16_dropped_bits), wide);
}

Value* narrow(Emitter& e, Value* value, Scalar element) {
  auto& b = e.b;
  llvm::Type* result = register_type(e, ir::Type::tile(element), lanes_of(value));
  if (element == Scalar::F32 || element == Scalar::F64) return b.CreateFPCast(value, result);
  if (ir::is_tiny_float(element))
    return round_slowly(e, Opcode::FToF, element, Rounding::NearestEven, {value});
  if (value->getType()->getScalarType()->isDoubleTy()) value = round_to_odd(e, value);
  if (element == Scalar::TF32)
    return b.CreateBitCast(round_bits(e, value, ir::tf32_unused_bits), result);
  if (element == Scalar::F16)
    return b.CreateBitCast(b.CreateFPTrunc(value, shaped_like(value, b.getHalfTy())), result);
  return b.CreateTrunc(b.CreateLShr(round_bits(e, value, bf16_dropped_bits), bf16_dropped_bits),
                       result);
}

Value* round_slowly(Emitter& e, Opcode opcode, Scalar element, Rounding mode,
                    const LlvmValues& operands) {
  auto& b = e.b;
  const unsigned lanes = lanes_of(operands.front());
  llvm::Type* doubles = shaped_like(operands.front(), b.getDoubleTy());
  e.remark("lane by lane, since no instruction rounds to this type in this way");
  const llvm::Align alignment(sizeof(double));
  Value* inputs = e.temporary(3 * std::int64_t{lanes} * 8);
  Value* outputs = e.temporary(std::int64_t{lanes} * 8);
  for (std::size_t i = 0; i < 3; ++i) {
    b.CreateAlignedStore(b.CreateFPExt(operands[i % operands.size()], doubles),
                         b.CreateConstGEP1_64(b.getDoubleTy(), inputs, i * lanes), alignment);
  }
  e.call("tilework_round", {e.index(static_cast<int>(opcode)), e.index(static_cast<int>(element)),
                            e.index(static_cast<int>(mode)), e.index(lanes), inputs, outputs});
  Value* bits = b.CreateAlignedLoad(doubles->getWithNewType(b.getInt64Ty()), outputs, alignment);
  return b.CreateBitCast(
      b.CreateTrunc(bits, shaped_like(bits, b.getIntNTy(ir::bit_width(element)))),
      register_type(e, ir::Type::tile(element), lanes));
}

Value* convert(Emitter& e, const ir::Op& op, Value* value) {
  const ir::Type& to = e.type(op.result());
  if (op.opcode == Opcode::IToF) return to_float(e, value, to.element, op.flag(Attr::Signed));
  Value* wide = widen(e, value, e.type(op.operand(ir::Role::Source)).element);
  if (to.element == Scalar::I1)
    return e.b.CreateFCmpUNE(wide, llvm::Constant::getNullValue(wide->getType()));
  if (op.opcode == Opcode::FToI)
    return truncate(e, wide, register_type(e, to, lanes_of(value)), op.flag(Attr::Signed));
  if (op.rounding() == Rounding::NearestEven) return narrow(e, wide, to.element);
  if (to.element == Scalar::TF32 && op.rounding() == Rounding::Zero &&
      wide->getType()->getScalarType()->isFloatTy())
    return cut_to_tf32(e, wide);
  return round_slowly(e, op.opcode, to.element, op.rounding(), {wide});
}

}  // namespace tilework::cpu
