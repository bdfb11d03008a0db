#include "specialisation.h"

#include <algorithm>
#include <limits>

#include "support/error.h"

namespace tilework::python {
namespace {

enum Fact : std::uint8_t { Type, Rank, Wide, AddressDivisor, Overlaps, FirstAxis };
enum AxisFact : std::uint8_t { Extent, Stride, ExtentDivisor, StrideDivisor, AxisFacts };

constexpr std::int64_t dynamic = -1;
constexpr std::int64_t divisor = 16;
/// A GPU's copy engine takes no more axes, so cuTile assumes nothing of an array that has more.
constexpr std::size_t max_specialised_rank = 5;

std::size_t at(std::size_t axis, AxisFact fact) { return FirstAxis + axis * AxisFacts + fact; }

std::size_t resolve(std::int64_t axis, std::int64_t rank, const char* annotation) {
  if (axis < -rank || axis >= rank) {
    throw BadArgument{Refusal::Value,
                      text("has rank {}, but its {} names axis {}", rank, annotation, axis)};
  }
  return axis < 0 ? axis + rank : axis;
}

/// False only if each axis steps over the whole of the one with the next smaller stride.
bool may_overlap(const HostArray& array, std::pmr::memory_resource* memory) {
  std::pmr::vector<std::pair<std::int64_t, std::int64_t>> axes(array.rank(), memory);
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    axes[axis] = {array.strides()[axis], array.shape()[axis]};
  std::ranges::sort(axes);
  std::int64_t covered = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < covered) return true;
    covered = stride * extent;
  }
  return false;
}

void fix_axes(std::span<std::int64_t> facts, AxisFact fact, const std::vector<std::int64_t>& axes,
              std::span<const std::int64_t> values, const char* annotation) {
  for (const std::int64_t given : axes) {
    const std::size_t axis = resolve(given, facts[Rank], annotation);
    if (facts[at(axis, fact)] != dynamic)
      throw BadArgument{Refusal::Value, text("has axis {} twice in its {}", axis, annotation)};
    facts[at(axis, fact)] = values[axis];
  }
}

void require_same(std::span<const std::int64_t> facts, std::span<const std::int64_t> other,
                  AxisFact fact, const std::vector<std::int64_t>& axes, const char* annotation) {
  for (const std::int64_t given : axes) {
    const std::size_t axis = resolve(given, facts[Rank], annotation);
    if (facts[at(axis, fact)] == other[at(axis, fact)]) continue;
    throw BadArgument{Refusal::Value,
                      text("has {} on axis {}, which is in {}, but the list's first array has {}",
                           other[at(axis, fact)], axis, annotation, facts[at(axis, fact)])};
  }
}

}  // namespace

void require_indexable(const HostArray& array, const ArrayRules& rules) {
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    const std::int64_t stride = array.strides()[axis];
    const std::int64_t largest = std::max(stride, array.shape()[axis]);
    if (stride < 0) {
      throw BadArgument{
          Refusal::Value,
          text("has a negative stride on axis {}, which cuTile does not allow; pass a copy", axis)};
    }
    if (!rules.wide && largest > std::numeric_limits<std::int32_t>::max()) {
      throw BadArgument{Refusal::Overflow,
                        text("has {} of {} on axis {}, which needs ct.IndexedWithInt64",
                             largest == stride ? "a stride" : "an extent", largest, axis)};
    }
  }
}

void append_facts(const HostArray& array, const ArrayRules& rules, bool unit_extents, Key& key) {
  const std::size_t start = key.size();
  key.resize(start + at(array.rank(), Extent));
  const std::span<std::int64_t> facts = std::span(key).subspan(start);
  facts[Type] = static_cast<std::int64_t>(array.type());
  facts[Rank] = static_cast<std::int64_t>(array.rank());
  facts[Wide] = rules.wide;
  facts[AddressDivisor] =
      reinterpret_cast<std::uintptr_t>(array.first()) % divisor == 0 ? divisor : 1;
  facts[Overlaps] = may_overlap(array, key.get_allocator().resource());
  const bool infer = array.rank() <= max_specialised_rank;
  const std::int64_t stride_divisor = divisor / static_cast<std::int64_t>(size_of(array.type()));
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    const std::int64_t extent = array.shape()[axis];
    const std::int64_t stride = array.strides()[axis];
    // An annotation that lists any axis is the only source of constants of its kind.
    const bool unit_extent = unit_extents && rules.static_shape.empty() && extent == 1;
    facts[at(axis, Extent)] = infer && unit_extent ? 1 : dynamic;
    facts[at(axis, Stride)] = infer && rules.static_strides.empty() && stride == 1 ? 1 : dynamic;
    facts[at(axis, ExtentDivisor)] = infer && extent % divisor == 0 ? divisor : 1;
    facts[at(axis, StrideDivisor)] = infer && stride % stride_divisor == 0 ? stride_divisor : 1;
  }
  fix_axes(facts, Extent, rules.static_shape, array.shape(), "static_shape_dims");
  fix_axes(facts, Stride, rules.static_strides, array.strides(), "static_stride_dims");
}

void merge_facts(std::span<std::int64_t> facts, std::span<const std::int64_t> other,
                 const ArrayRules& rules) {
  if (facts[Type] != other[Type] || facts[Rank] != other[Rank]) {
    throw BadArgument{Refusal::Type,
                      text("is {} of rank {}, but the list's first array is {} of rank {}",
                           name_of(static_cast<DType>(other[Type])), other[Rank],
                           name_of(static_cast<DType>(facts[Type])), facts[Rank])};
  }
  require_same(facts, other, Extent, rules.static_shape, "static_shape_dims");
  require_same(facts, other, Stride, rules.static_strides, "static_stride_dims");
  const auto weaken = [&](std::size_t index, std::int64_t nothing_known) {
    if (facts[index] != other[index]) facts[index] = nothing_known;
  };
  weaken(AddressDivisor, 1);
  weaken(Overlaps, 1);
  for (std::int64_t axis = 0; axis < facts[Rank]; ++axis) {
    weaken(at(axis, Extent), dynamic);
    weaken(at(axis, Stride), dynamic);
    weaken(at(axis, ExtentDivisor), 1);
    weaken(at(axis, StrideDivisor), 1);
  }
}

}  // namespace tilework::python
