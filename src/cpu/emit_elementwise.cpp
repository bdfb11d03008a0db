// Element-wise ops, on scalars and vectors alike.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "cpu/emitter.h"
#include "support/error.h"

namespace tilework::cpu {
namespace {

using ir::Attr;
using ir::Opcode;
using ir::Scalar;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

constexpr unsigned bf16_dropped_bits = 16;
constexpr unsigned tf32_dropped_bits = 13;
constexpr std::uint32_t quiet_nan = 0x7FC00000;

unsigned lanes_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

llvm::Type* shaped_like(const Value* value, llvm::Type* element) {
  return value->getType()->getWithNewType(element);
}

Value* integer_like(const Value* value, std::int64_t number) {
  return llvm::ConstantInt::get(value->getType(), static_cast<std::uint64_t>(number), number < 0);
}

/// The bits of a float, rounded to nearest even with the lowest ones cleared.
Value* round_bits(Emitter& e, Value* value, unsigned dropped) {
  auto& b = e.b;
  Value* bits = b.CreateBitCast(value, shaped_like(value, b.getInt32Ty()));
  Value* odd = b.CreateAnd(b.CreateLShr(bits, dropped), 1);
  Value* raised = b.CreateAdd(b.CreateAdd(bits, odd), integer_like(bits, (1 << (dropped - 1)) - 1));
  return b.CreateSelect(b.CreateFCmpUNO(value, value), integer_like(bits, quiet_nan),
                        b.CreateAnd(raised, integer_like(bits, -(1 << dropped))));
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

/// From float or double to any float type.
Value* narrow(Emitter& e, Value* value, Scalar element) {
  auto& b = e.b;
  llvm::Type* result = register_type(e, ir::Type::tile(element), lanes_of(value));
  if (element == Scalar::F32 || element == Scalar::F64) return b.CreateFPCast(value, result);
  if (value->getType()->getScalarType()->isDoubleTy()) value = round_to_odd(e, value);
  if (element == Scalar::TF32)
    return b.CreateBitCast(round_bits(e, value, tf32_dropped_bits), result);
  if (element == Scalar::F16)
    return b.CreateBitCast(b.CreateFPTrunc(value, shaped_like(value, b.getHalfTy())), result);
  return b.CreateTrunc(b.CreateLShr(round_bits(e, value, bf16_dropped_bits), bf16_dropped_bits),
                       result);
}

/// Scalars go to the C library and vectors to SLEEF, in pieces of its width.
Value* maths(Emitter& e, const ir::Op& op, const LlvmValues& operands) {
  const bool is_double = operands[0]->getType()->getScalarType()->isDoubleTy();
  const std::string name(op.info().name);
  const unsigned lanes = lanes_of(operands[0]);
  if (lanes == 1) return e.call(is_double ? name : name + "f", operands, operands[0]->getType());
  const unsigned width = e.target.maths_bytes / (is_double ? 8 : 4);
  const std::string function =
      text("Sleef_{}{}{}_u10{}", name, is_double ? 'd' : 'f', width, e.target.instruction_set);
  LlvmValues pieces;
  for (unsigned first = 0; first < lanes; first += width) {
    std::vector<int> picked(width);
    for (unsigned i = 0; i < width; ++i) picked[i] = static_cast<int>((first + i) % lanes);
    LlvmValues arguments;
    for (Value* operand : operands) arguments.push_back(e.b.CreateShuffleVector(operand, picked));
    pieces.push_back(e.call(function, arguments, arguments[0]->getType()));
  }
  if (pieces.size() > 1) return llvm::concatenateVectors(e.b, pieces);
  return e.b.CreateShuffleVector(pieces[0], llvm::createSequentialMask(0, lanes, 0));
}

Value* extreme(Emitter& e, const ir::Op& op, Value* x, Value* y) {
  auto& b = e.b;
  Value* result = b.CreateBinaryIntrinsic(
      op.opcode == Opcode::MaxF ? intrinsic::maximum : intrinsic::minimum, x, y);
  if (op.flag(Attr::PropagateNan)) return result;
  return b.CreateSelect(b.CreateFCmpUNO(x, x), y, b.CreateSelect(b.CreateFCmpUNO(y, y), x, result));
}

Value* float_op(Emitter& e, const ir::Op& op, const LlvmValues& operands) {
  namespace pattern = llvm::PatternMatch;
  auto& b = e.b;
  Value* x = operands.front();
  Value* y = operands.back();
  switch (op.opcode) {
    case Opcode::AbsF: return b.CreateUnaryIntrinsic(intrinsic::fabs, x);
    case Opcode::Sqrt: return b.CreateUnaryIntrinsic(intrinsic::sqrt, x);
    case Opcode::NegF: return b.CreateFNeg(x);
    case Opcode::AddF: return b.CreateFAdd(x, y);
    case Opcode::SubF: return b.CreateFSub(x, y);
    case Opcode::MulF: return b.CreateFMul(x, y);
    case Opcode::DivF: return b.CreateFDiv(x, y);
    case Opcode::RemF: return b.CreateFRem(x, y);
    case Opcode::MaxF:
    case Opcode::MinF: return extreme(e, op, x, y);
    default: break;
  }
  if (op.opcode == Opcode::Pow && pattern::match(y, pattern::m_SpecificFP(2)))
    return b.CreateFMul(x, x);
  return maths(e, op, operands);
}

/// Total, as ir::integer_op is, since the processor would trap.
Value* divide(Emitter& e, const ir::Op& op, Value* x, Value* y) {
  auto& b = e.b;
  Value* one = integer_like(y, 1);
  y = b.CreateSelect(b.CreateIsNull(y), one, y);
  if (!op.flag(Attr::Signed))
    return op.opcode == Opcode::DivI ? b.CreateUDiv(x, y) : b.CreateURem(x, y);
  Value* negates = b.CreateICmpEQ(y, integer_like(y, -1));
  y = b.CreateSelect(negates, one, y);
  if (op.opcode == Opcode::RemI) return b.CreateSRem(x, y);
  return b.CreateSelect(negates, b.CreateNeg(x), b.CreateSDiv(x, y));
}

Value* integer_op(Emitter& e, const ir::Op& op, Value* x, Value* y) {
  auto& b = e.b;
  const bool is_signed = op.flag(Attr::Signed);
  switch (op.opcode) {
    case Opcode::AddI: return b.CreateAdd(x, y);
    case Opcode::SubI: return b.CreateSub(x, y);
    case Opcode::MulI: return b.CreateMul(x, y);
    case Opcode::AndI: return b.CreateAnd(x, y);
    case Opcode::OrI: return b.CreateOr(x, y);
    case Opcode::XorI: return b.CreateXor(x, y);
    case Opcode::MaxI:
      return b.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, x, y);
    case Opcode::MinI:
      return b.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, x, y);
    default: return divide(e, op, x, y);
  }
}

llvm::CmpInst::Predicate predicate_of(const ir::Op& op) {
  using Cmp = llvm::CmpInst;
  static constexpr std::array ordered = {Cmp::FCMP_OEQ, Cmp::FCMP_ONE, Cmp::FCMP_OLT,
                                         Cmp::FCMP_OLE, Cmp::FCMP_OGT, Cmp::FCMP_OGE};
  static constexpr std::array integer = {Cmp::ICMP_EQ,  Cmp::ICMP_NE,  Cmp::ICMP_SLT,
                                         Cmp::ICMP_SLE, Cmp::ICMP_SGT, Cmp::ICMP_SGE};
  const auto which = static_cast<std::size_t>(op.integer(Attr::Predicate));
  if (op.opcode == Opcode::CmpF) {
    return op.flag(Attr::Ordered) ? ordered.at(which)
                                  : Cmp::getUnorderedPredicate(ordered.at(which));
  }
  return op.flag(Attr::Signed) ? integer.at(which)
                               : llvm::ICmpInst::getUnsignedPredicate(integer.at(which));
}

/// As a GPU does it: a NaN gives 0, and a value out of range the nearest integer.
Value* truncate(Emitter& e, Value* x, llvm::Type* result) {
  auto& b = e.b;
  const unsigned bits = result->getScalarSizeInBits();
  const double bound = std::ldexp(1.0, static_cast<int>(bits) - 1);
  Value* value = b.CreateSelect(b.CreateFCmpUNO(x, x), llvm::Constant::getNullValue(result),
                                b.CreateFPToSI(x, result));
  value =
      b.CreateSelect(b.CreateFCmpOGE(x, llvm::ConstantFP::get(x->getType(), bound)),
                     llvm::ConstantInt::get(result, llvm::APInt::getSignedMaxValue(bits)), value);
  return b.CreateSelect(b.CreateFCmpOLE(x, llvm::ConstantFP::get(x->getType(), -bound)),
                        llvm::ConstantInt::get(result, llvm::APInt::getSignedMinValue(bits)),
                        value);
}

}  // namespace

llvm::Type* register_type(Emitter& e, const ir::Type& type, unsigned lanes) {
  llvm::Type* element = e.b.getIntNTy(ir::bit_width(type.element));
  if (type.element == Scalar::F32 || type.element == Scalar::TF32) element = e.b.getFloatTy();
  if (type.element == Scalar::F64) element = e.b.getDoubleTy();
  if (type.pointer) element = e.b.getPtrTy();
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::Type* memory_type(Emitter& e, const ir::Type& type, unsigned lanes) {
  const bool is_truth = type.element == Scalar::I1 && !type.pointer;
  return register_type(e, is_truth ? ir::Type::tile(Scalar::I8) : type, lanes);
}

Value* from_memory(Emitter& e, Value* stored, const ir::Type& type) {
  return register_type(e, type)->isIntegerTy(1) ? e.b.CreateIsNotNull(stored) : stored;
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
  if (element != Scalar::BF16) return value;
  Value* bits = b.CreateZExt(value, shaped_like(value, b.getInt32Ty()));
  return b.CreateBitCast(b.CreateShl(bits, bf16_dropped_bits), wide);
}

Value* elementwise(Emitter& e, const ir::Op& op, const LlvmValues& operands) {
  auto& b = e.b;
  Value* x = operands.front();
  Value* y = operands.back();
  const Scalar from = e.type(op.operands.front().front()).element;
  const ir::Type& to = e.type(op.result());
  llvm::Type* result = register_type(e, to, lanes_of(x));
  if (op.info().op_class == ir::OpClass::IntegerMap) return integer_op(e, op, x, y);
  if (op.info().op_class == ir::OpClass::FloatMap) {
    LlvmValues wide;
    for (Value* operand : operands) wide.push_back(widen(e, operand, from));
    return narrow(e, float_op(e, op, wide), to.element);
  }
  switch (op.opcode) {
    case Opcode::CmpI: return b.CreateICmp(predicate_of(op), x, y);
    case Opcode::CmpF: {
      Value* left = widen(e, x, from);
      return b.CreateFCmp(predicate_of(op), left, widen(e, y, from));
    }
    case Opcode::ExtI:
    case Opcode::TruncI: return b.CreateIntCast(x, result, op.flag(Attr::Signed));
    case Opcode::FToF: return narrow(e, widen(e, x, from), to.element);
    case Opcode::FToI: return truncate(e, widen(e, x, from), result);
    case Opcode::IToF: {
      llvm::Type* wide = to.element == Scalar::F32 ? result : shaped_like(x, b.getDoubleTy());
      return narrow(e, op.flag(Attr::Signed) ? b.CreateSIToFP(x, wide) : b.CreateUIToFP(x, wide),
                    to.element);
    }
    case Opcode::Select: return b.CreateSelect(x, operands[1], y);
    case Opcode::Offset: return b.CreateGEP(memory_type(e, ir::Type::tile(to.element)), x, y);
    default: internal_error("not an element-wise op");
  }
}

}  // namespace tilework::cpu
