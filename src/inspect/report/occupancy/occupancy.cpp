#include "inspect/report/occupancy/occupancy.h"

#include <algorithm>

#include "inspect/report/messages.h"
#include "inspect/report/occupancy/capacity.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

using Basis = Occupancy::Basis;
using Limit = Occupancy::Limit;

constexpr std::string_view limitation_start = "occupancy: ";

std::uint32_t blocks_in(const Room& room, std::uint32_t block_warps) {
  if (block_warps > room.block_warps) return 0;
  if (block_warps == 1 && room.spares_lone_warps) return room.warps;
  return std::min(room.blocks, room.warps / block_warps);
}

/// The largest of the block sizes that keep the most warps resident, as CUDA's runtime chooses.
std::uint32_t best_block_threads(const Capacity& capacity) {
  Room all{.block_warps = most_block_threads / capacity.warp_threads};
  std::uint32_t resident_alone = Room::plenty;
  for (const Room& room : capacity.rooms) {
    all.warps = std::min(all.warps, room.warps);
    all.blocks = std::min(all.blocks, room.blocks);
    all.block_warps = std::min(all.block_warps, room.block_warps);
    resident_alone = std::min(resident_alone, blocks_in(room, 1));
  }
  std::uint32_t best = 1;
  std::uint32_t most = 0;
  for (std::uint32_t warps = all.block_warps; warps > 0 && most < all.warps; --warps) {
    const std::uint32_t resident = warps == 1 ? resident_alone : warps * blocks_in(all, warps);
    if (resident <= most) continue;
    most = resident;
    best = warps;
  }
  return best * capacity.warp_threads;
}

/// The warps that a resource would hold if it were the only one, and blocks could have any size.
std::uint32_t ceiling_of(const Room& room, const Capacity& capacity) {
  return std::min(room.warps, room.blocks * (most_block_threads / capacity.warp_threads));
}

Occupancy fill(const Capacity& capacity, std::uint32_t block_threads, Basis basis) {
  const std::uint32_t block_warps = (block_threads - 1) / capacity.warp_threads + 1;
  const Room* tightest = capacity.rooms.data();
  std::uint32_t blocks = Room::plenty;
  for (const Room& room : capacity.rooms) {
    const std::uint32_t fitting = blocks_in(room, block_warps);
    // The best size leaves little of anything unused, so a tie says little about the cause.
    const bool decides = fitting == blocks && basis == Basis::Best &&
                         ceiling_of(room, capacity) < ceiling_of(*tightest, capacity);
    if (fitting >= blocks && !decides) continue;
    blocks = fitting;
    tightest = &room;
  }
  return {.warps = (blocks * block_warps + capacity.parts - 1) / capacity.parts,
          .max_warps = capacity.rooms.front().warps / capacity.parts,
          .blocks = blocks,
          .block_threads = block_threads,
          .basis = basis,
          .limited_by = tightest->resource};
}

/// AMD's metadata always has a bound, which is the hardware's if the source states none.
Count launch_bound(const Kernel& kernel) {
  const Count bound = kernel.launch.max_threads;
  const bool implied = kernel.kind() == Kind::CodeObject && bound == most_block_threads;
  return implied || bound > most_block_threads ? std::nullopt : bound;
}

std::pair<Count, Basis> choose_block(const Kernel& kernel, const Launch& launch,
                                     const Capacity& capacity) {
  if (const Extent& block = kernel.launch.required_block)
    return {thread_count(*block), Basis::Required};
  if (launch.block_threads) return {launch.block_threads, Basis::Given};
  if (const Count bound = launch_bound(kernel)) return {bound, Basis::Bound};
  return {best_block_threads(capacity), Basis::Best};
}

CapacityOrReason capacity_for(const Kernel& kernel, std::uint64_t dynamic_shared_bytes) {
  if (!kernel.target) return "the target is unknown";
  return kernel.kind() == Kind::Cubin ? nvidia_capacity(kernel, dynamic_shared_bytes)
                                      : amd_capacity(kernel, dynamic_shared_bytes);
}

void explain(Kernel& kernel, std::string_view reason) {
  kernel.limitations.push_back(std::string(limitation_start).append(reason));
}

}  // namespace

void check_launch(const Launch& launch) {
  const std::uint64_t threads = launch.block_threads.value_or(1);
  if (threads >= 1 && threads <= most_block_threads) return;
  refuse("the block size is {}, but must be from 1 to {} threads", threads, most_block_threads);
}

void set_occupancy(Kernel& kernel, const Launch& launch) {
  kernel.occupancy.reset();
  std::erase_if(kernel.limitations,
                [](const std::string& line) { return line.starts_with(limitation_start); });
  if (!kernel.entry || !is_compiled(kernel.kind())) return;

  const std::uint64_t dynamic_shared =
      kernel.launch_shared_bytes.value_or(launch.dynamic_shared_bytes);
  const CapacityOrReason found = capacity_for(kernel, dynamic_shared);
  if (const auto* reason = std::get_if<std::string_view>(&found)) return explain(kernel, *reason);
  const auto& capacity = std::get<Capacity>(found);
  const auto [threads, basis] = choose_block(kernel, launch, capacity);
  if (!threads || threads == 0U || threads > most_block_threads)
    return explain(kernel, "the kernel asks for a block size that no GPU has");

  Occupancy& occupancy =
      kernel.occupancy.emplace(fill(capacity, static_cast<std::uint32_t>(*threads), basis));
  occupancy.dynamic_shared_bytes = dynamic_shared;
  if (*threads > kernel.launch.max_threads.value_or(most_block_threads)) {
    occupancy.warps = occupancy.blocks = 0;
    occupancy.limited_by = Limit::Bound;
  }
}

Text launch_fault(const Kernel& kernel, const std::string& target) {
  if (!kernel.occupancy) return std::nullopt;
  const Basis basis = kernel.occupancy->basis;
  const std::uint64_t threads =
      basis == Basis::Required || basis == Basis::Given ? kernel.occupancy->block_threads : 1;
  Kernel on_card{.target = target,
                 .representation = kernel.representation,
                 .registers = kernel.registers,
                 .shared_bytes = kernel.shared_bytes,
                 .shared_reserved_bytes = kernel.shared_reserved_bytes,
                 .barriers = kernel.barriers,
                 .launch = kernel.launch};
  set_occupancy(on_card, {threads, kernel.occupancy->dynamic_shared_bytes});
  if (!on_card.occupancy || on_card.occupancy->blocks > 0) return std::nullopt;
  const Limit limit = on_card.occupancy->limited_by;
  if (limit == Limit::Shared) return "it needs more shared memory than the card gives a block";
  if (limit == Limit::Bound) return text("a block of {} threads is over its launch bound", threads);
  return text("a block of {} threads needs more {} than the card has", threads, to_string(limit));
}

}  // namespace tilework::inspect
