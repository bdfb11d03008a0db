// One run of one memory op, as the checks on it see it.
#pragma once

#include "backends/checker/barriers.h"
#include "backends/checker/launch_state.h"
#include "backends/checker/trip_reads.h"

namespace tilework::checker {

/// What the checks keep for each block.
struct BlockState {
  std::int64_t index;
  Barriers barriers;
  /// Where it has acted on what a relaxed atomic read.
  std::set<Bits> observed;
  TripReads trip;
};

struct AccessSite {
  const Operands& in;
  LaunchState& state;
  BlockState& block;
  const ir::Type& type = in.type(Role::Address);
  const std::size_t size = static_cast<std::size_t>(ir::byte_size(type.element));
  const unsigned halves = ir::bit_width(type.element) == 4 ? 1 : 0;  ///< 1 for 4-bit elements.
  const Region* const own = state.memory.own_region(in.op);
  const Tile* const source = in.find(Role::Source);
  const bool is_atomic = in.op.order() != ir::Order::Weak;

  Bits address(const Run& run, std::size_t i) const {
    return (run.place + i * run.stride) >> halves;
  }
  bool is_dense(const Run& run) const { return halves == 0 && run.stride == size; }
  /// Such as "this load of element 3 of x".
  std::string text_of(const Region& region, const Run& run, std::size_t i) const;
  std::string at_lane(std::size_t lane) const;

  /// Adds the operands around the lane to the fault that `describe` gives.
  template <typename Describe>
  void report(std::string_view kind, const ir::Op* other, std::size_t lane,
              const Describe& describe) const {
    state.reports.add(in.op, kind, other, [&] {
      Fault fault = describe();
      fault.operands = operands_text(lane);
      return fault;
    });
  }
  std::string operands_text(std::size_t lane) const;
};

/// Where a run lies.
struct Place {
  Span& span;
  const Region& region;
  std::byte* bytes;
};

// bounds.cpp
/// Unset if the run cannot be reached. That is reported if it has one lane.
std::optional<Place> place_of(const AccessSite& site, const Run& run);

// races.cpp
/// Before the run is made. Reports the earlier accesses that nothing orders it after.
void check_order(const AccessSite& site, const Run& run, const Place& place);

// unwritten.cpp
/// Before a run that reads. Calls `visit` with the index of each lane that nothing has written.
void find_unwritten(const AccessSite& site, const Run& run, const Place& place,
                    const std::function<void(std::size_t)>& visit);

}  // namespace tilework::checker
