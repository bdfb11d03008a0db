// What ops mean for single elements, where more than one part of Tilework needs to know.
#pragma once

#include <span>

#include "ir/module.h"

namespace tilework::ir {

/// An op of class IntegerMap. Division is total: by 0 it acts as by 1, and it wraps.
Bits integer_op(Opcode opcode, Bits lhs, Bits rhs, Scalar type, bool is_signed);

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

/// The conversions of a print format in order, such as "df" for "%d%% of %f".
std::string print_conversions(std::string_view format);

/// The text of a print op. `element(operand, index)` gives an element in row-major order.
std::string print_text(const Kernel& kernel, const Op& print,
                       const std::function<Bits(std::size_t, std::int64_t)>& element);

/// The message of an assert op that failed at `lane`, given its details' values there.
std::string assert_text(const Kernel& kernel, const Op& check, std::int64_t lane,
                        std::span<const std::int64_t> details);

}  // namespace tilework::ir
