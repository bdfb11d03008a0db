// The text that running kernels produce: prints, failed asserts, and the places of elements.
#pragma once

#include <span>

#include "ir/module.h"

namespace tilework::ir {

/// A letter for each conversion of a printf format: `d` if it takes an integer, `f` a float, `p` a
/// pointer, and `?` if it is malformed or takes something that no tile holds.
std::string print_conversions(std::string_view format);

/// The text of a print op. `element(operand, index)` gives an element in row-major order.
std::string print_text(const Kernel& kernel, const Op& print,
                       const std::function<Bits(std::size_t, std::int64_t)>& element);

/// Whether an assert's detail ends in an index into the user's own array, which makes the place
/// in the tile and the block of no interest.
bool gives_own_index(const Op& op);

/// The message of an assert op that failed at `lane`, given its details' values there.
std::string assert_text(const Kernel& kernel, const Op& check, std::int64_t lane,
                        std::span<const std::int64_t> details);

/// Such as ", at element [1, 3] of the tile". Nothing for a scalar.
std::string at_element(const Shape& shape, std::int64_t lane);

}  // namespace tilework::ir
