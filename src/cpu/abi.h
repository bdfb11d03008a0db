// The interface between generated code and the runtime that calls it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "ir/module.h"

namespace tilework::cpu {

/// What a running block reports to.
class BlockHost;

struct BlockContext {
  const ir::Bits* arguments;  ///< The kernel's, then the address of each global.
  std::array<std::int32_t, 3> id;
  std::array<std::int32_t, 3> grid;
  std::int64_t index;
  // Each iteration of a loop polls these two, and ends the block if it is no longer wanted.
  const std::atomic<std::int64_t>* last_wanted;
  const std::atomic<bool>* interrupt;
  BlockHost* host;
};

using BlockFunction = void (*)(BlockContext* context, std::byte* scratch);
inline constexpr const char* block_symbol = "block";
/// A std::uint64_t: the scratch memory that a block needs.
inline constexpr const char* scratch_size_symbol = "scratch_bytes";

/// The prints and asserts in text order. Generated code names one by its place in this list.
std::vector<const ir::Op*> reporting_ops(const ir::Kernel& kernel);

/// One axis of a tile that overhangs its array.
struct EdgeAxis {
  std::int64_t size;
  std::int64_t available;  ///< Elements from the tile's start to the array's end; any number.
  std::int64_t stride;     ///< Of the array, in bytes.
};

// Generated code calls these by name. None of them throws.
extern "C" {
/// Copies the part of an edge tile that lies in its array, and zeroes the rest of `tile`.
void tilework_load_edge(std::byte* tile, std::byte* origin, const EdgeAxis* axes, std::int64_t rank,
                        std::int64_t element_size);
void tilework_store_edge(std::byte* tile, std::byte* origin, const EdgeAxis* axes,
                         std::int64_t rank, std::int64_t element_size);
/// `items` points to the elements of each operand. Returns 0 if the block must end.
std::int64_t tilework_print(BlockContext* context, std::int64_t site,
                            const std::byte* const* items);
void tilework_fail(BlockContext* context, std::int64_t site, std::int64_t lane,
                   const std::int64_t* details);
}

struct RuntimeSymbol {
  std::string name;
  void (*address)();
};

/// Everything that generated code may call.
std::vector<RuntimeSymbol> runtime_symbols();

}  // namespace tilework::cpu
