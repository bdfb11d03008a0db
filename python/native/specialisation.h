// The facts about an array that cuTile compiles into a kernel, chosen as its own launcher does.
#pragma once

#include "host_array.h"

namespace tilework::python {

/// Everything that one compiled kernel depends on. tilework/cutile/_signature.py decodes it.
using Key = std::pmr::vector<std::int64_t>;

/// What a parameter's annotation says of its array, or of each array in its list.
struct ArrayRules {
  bool wide = false;                                       ///< Extents and strides have 64 bits.
  std::vector<std::int64_t> static_shape, static_strides;  ///< Axes. Negative: from the last.
};

/// Throws BadArgument unless a kernel can index `array`.
void require_indexable(const HostArray& array, const ArrayRules& rules);

/// Appends what holds for `array`: its type, rank, index width, address divisor and whether its
/// elements overlap; then for each axis the extent and the stride (-1 unless they are compiled in),
/// and the divisor of each.
void append_facts(const HostArray& array, const ArrayRules& rules, bool unit_extents, Key& key);

/// Weakens `facts` until they hold for another array of the same list too, whose own are `other`.
void merge_facts(std::span<std::int64_t> facts, std::span<const std::int64_t> other,
                 const ArrayRules& rules);

}  // namespace tilework::python
