// What ops mean for single elements, where more than one part of Tilework needs to know.
#pragma once

#include <span>

#include "ir/module.h"

namespace tilework::ir {

/// An op of class IntegerMap. It is total: division by 0 acts as by 1, everything wraps, and a
/// shift may move every bit out.
Bits integer_op(Opcode opcode, Bits lhs, Bits rhs, Scalar type, bool is_signed,
                Rounding quotient = Rounding::Zero);

template <typename T>
bool holds(Predicate predicate, T lhs, T rhs) {
  switch (predicate) {
    case Predicate::Eq: return lhs == rhs;
    case Predicate::Ne: return lhs != rhs;
    case Predicate::Lt: return lhs < rhs;
    case Predicate::Le: return lhs <= rhs;
    case Predicate::Gt: return lhs > rhs;
    case Predicate::Ge: return lhs >= rhs;
  }
  return false;
}

bool compare_integers(Predicate predicate, Bits lhs, Bits rhs, Scalar type, bool is_signed);

/// One of the six ops that IEEE 754 rounds, or `ftof` or `itof` of `x`, rounded once and correctly.
/// This is the slow way, for the modes and types that processors lack.
Bits rounded_op(Opcode opcode, Scalar type, Rounding mode, double x, double y, double z);

}  // namespace tilework::ir
