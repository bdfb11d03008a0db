// Decides where each tile of a kernel lives: what is fused into its consumer's loop, what is read
// straight from an array, and what is stored where in a thread's scratch memory.
#pragma once

#include <map>
#include <set>

#include "backends/cpu/analysis/demand.h"

namespace tilework::cpu {

using ir::Attr;
using ir::Opcode;
using ir::Role;
using ir::Scalar;

enum class Form : std::uint8_t {
  Register,  ///< A scalar, a view or a token.
  Fused,     ///< Computed inside the loop nest of whatever consumes it.
  Window,    ///< A loaded tile that stays in its array. Only an edge tile is copied to scratch.
  Stored,    ///< Row-major in scratch.
  Rows,      ///< Gathered whole rows, as a pointer to each where it lies.
};

struct Plan {
  std::vector<const ir::Op*> definitions;  ///< By value id, as are the next five.
  std::vector<Form> forms;
  std::vector<std::size_t> offsets;       ///< In scratch, for Window and Stored values and allocas.
  std::vector<bool> is_steady;            ///< For a Window: the kernel never writes to its array.
  std::vector<std::string_view> reasons;  ///< Why it is Stored, unless its op always is.
  std::vector<const ir::Op*> first_sinks;  ///< The first op in whose loop nest it is read.
  /// Stores through views whose elements nothing can read, or wait for, before the launch ends.
  std::set<const ir::Op*> unread_stores;
  /// For a Window that several loop nests read, the op of the last.
  std::map<ir::Value, const ir::Op*> last_rereaders;
  /// The windows that are not copied where they overhang, unless their one reader gets that far.
  std::set<ir::Value> padded_by_reader;
  ProductDemand demand;
  /// In a kernel that has no product and reads its block's second index, the first store through a
  /// view.
  const ir::Op* guiding_store = nullptr;
  std::size_t scratch_bytes = 0;
  bool blocks_may_wait = false;  ///< For each other, in a loop that polls memory.

  Form form(ir::Value value) const { return forms[value.id]; }
  /// Where in scratch the value's elements already lie in row-major order, if they do.
  std::optional<std::size_t> stored_at(ir::Value value) const;
  /// What the value is but for fused reshapes.
  ir::Value unshaped(ir::Value value) const;
};

/// From this length on, a row of pointers is tested at its ends for being a plain copy.
inline constexpr std::int64_t shortest_tested_row = 64;

/// With `aliased`, different parameters may point to the same memory.
Plan make_plan(const ir::Kernel& kernel, bool aliased);

/// Whether the tiles of this view never lie in their array as they would in scratch memory.
bool is_always_copied(const ir::Type& view);

/// Whether a tile of pointers is known to be consecutive along the axis.
bool is_consecutive(const ir::Kernel& kernel, const Plan& plan, ir::Value pointers, int axis);
/// Whether it would be, but for a sum that might wrap, a remainder or a clamp. No step is then
/// above 1, so the ends of a run tell. This is for integers too.
bool seems_consecutive(const ir::Kernel& kernel, const Plan& plan, ir::Value pointers, int axis);

/// Whether a tile is known to be the same all along the axis.
bool is_uniform(const ir::Kernel& kernel, const Plan& plan, ir::Value tile, int axis);

}  // namespace tilework::cpu
