#include "backends/cpu/analysis/plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/analysis/influence.h"
#include "ir/analysis/memory_roots.h"
#include "ir/analysis/slices.h"
#include "support/memory.h"

namespace tilework::cpu {
namespace {

using ir::Op;
using ir::Value;

// Longer chains are cut by a store, which bounds the code generator's recursion.
constexpr int max_fused_depth = 64;

constexpr std::int64_t shortest_row_left_in_place = 16;

/// Ops are numbered in text order. `end` is a number of its own, after the op's regions.
struct Place {
  std::size_t start = 0;
  std::size_t end = 0;
  const Op* loop = nullptr;  ///< The innermost one around the op.
};

/// An op in whose loop nest a value ends up being read.
struct Sink {
  const Op* op;
  bool moved = false;     ///< It reads other elements than the one that it is writing.
  bool repeated = false;  ///< It reads an element many times.
  int depth = 0;
  bool reindexed = false;  ///< Through an extract or a permute, so no other path shares its reads.
};

struct Buffer {
  std::size_t bytes;
  std::size_t start;
  std::size_t end;
  std::size_t offset = 0;
};

bool is_rearrangement(const Op& op) {
  return op.opcode == Opcode::Broadcast || op.opcode == Opcode::Reshape ||
         op.opcode == Opcode::Permute || op.opcode == Opcode::Extract;
}

class Planner {
 public:
  Planner(const ir::Kernel& kernel, bool aliased)
      : kernel_(kernel),
        roots_(kernel, aliased),
        steers_reach_(ir::influences_on(kernel, ir::steers_reach)),
        plan_{ir::defining_ops(kernel),
              std::vector(kernel.types.size(), Form::Register),
              std::vector<std::size_t>(kernel.types.size()),
              std::vector<bool>(kernel.types.size()),
              std::vector<std::string_view>(kernel.types.size()),
              std::vector<const Op*>(kernel.types.size())},
        values_(kernel.types.size()) {}

  Plan run() {
    survey(kernel_.body, nullptr);
    for (auto op = ops_.rbegin(); op != ops_.rend(); ++op) {
      for (const Value result : (*op)->results) choose_form(result, *op);
    }
    for (const Op* op : ops_) {
      if (!op->is_loop()) continue;
      for (const Value argument : op->carried()) choose_form(argument, nullptr);
    }
    for (const Op* op : ops_) {
      if (op->opcode == Opcode::Alloca) reserve_local_array(*op);
    }
    for (const Op* op : ops_) assign_buffers(*op);
    lay_out();
    find_unread_stores();
    find_guiding_store();
    plan_.demand = product_demand(kernel_);
    plan_.blocks_may_wait = std::ranges::any_of(
        ops_, [](const Op* op) { return op->opcode == Opcode::Loop && ir::polls_memory(*op); });
    return std::move(plan_);
  }

 private:
  struct ValueFacts {
    const Op* loop = nullptr;   // The innermost one in which it is defined.
    bool from_scalars = false;  // No tile in memory goes into it.
    std::vector<const Op*> users;
    std::vector<Sink> sinks;
    std::size_t last_use = 0;
    std::optional<std::size_t> buffer;
  };

  bool is_tile(Value value) const {
    return kernel_.type(value).is_tile() && !kernel_.type(value).is_scalar();
  }

  void survey(const ir::Region& region, const Op* loop) {
    for (const Value argument : region.arguments) values_[argument.id].loop = loop;
    for (const Op& op : region.ops) {
      ops_.push_back(&op);
      const std::size_t start = ++clock_;
      if (op.info().writes()) writes_[roots_.root(op)].emplace(start, &op);
      if (op.info().writes() && op.order() != ir::Order::Weak) signals_.insert(start);
      bool from_scalars = op.info().is_elementwise() || is_rearrangement(op) ||
                          op.opcode == Opcode::Constant || op.opcode == Opcode::Iota;
      for (const Value operand : op.all_operands()) {
        std::vector<const Op*>& users = values_[operand.id].users;
        if (users.empty() || users.back() != &op) users.push_back(&op);
        from_scalars = from_scalars && (!is_tile(operand) || values_[operand.id].from_scalars);
      }
      if (!op.is_reduction()) {
        for (const ir::Region& inner : op.regions) survey(inner, op.is_loop() ? &op : loop);
      }
      places_[&op] = {start, ++clock_, loop};
      for (const Value result : op.results) {
        values_[result.id].loop = loop;
        values_[result.id].from_scalars = from_scalars;
      }
    }
  }

  static void add_sink(std::vector<Sink>& sinks, const Sink& sink) {
    const auto known = std::ranges::find(sinks, sink.op, &Sink::op);
    if (known == sinks.end()) {
      sinks.push_back(sink);
      return;
    }
    const bool reindexed = known->reindexed || sink.reindexed;
    *known = {sink.op, known->moved || sink.moved, known->repeated || sink.repeated || reindexed,
              std::max(known->depth, sink.depth), reindexed};
  }

  static bool moves(const Op& user, Value value) {
    if (user.operand(Role::Accumulator) == value && !user.info().is_elementwise())
      return std::ranges::count(user.all_operands(), value) > 1;
    return !user.info().is_elementwise() && user.opcode != Opcode::Reshape &&
           user.opcode != Opcode::StoreView;
  }

  void find_sinks(Value value) {
    ValueFacts& facts = values_[value.id];
    for (const Op* user : facts.users) {
      const bool moved = moves(*user, value);
      const bool repeated = user->opcode == Opcode::Broadcast;
      const bool passes_on = user->info().is_pure() && plan_.form(user->result()) == Form::Fused;
      if (!passes_on) {
        add_sink(facts.sinks, {user, moved, repeated});
        continue;
      }
      for (const Sink& sink : values_[user->result().id].sinks) {
        add_sink(facts.sinks, {sink.op, sink.moved || moved, sink.repeated || repeated,
                               sink.depth + 1, sink.reindexed || (moved && !repeated)});
      }
    }
    // A value from outside a loop must last through all of its iterations.
    for (const Sink& sink : facts.sinks) {
      std::size_t until = places_[sink.op].start;
      for (const Op* loop = places_[sink.op].loop; loop != facts.loop; loop = places_[loop].loop) {
        until = places_[loop].end;
      }
      facts.last_use = std::max(facts.last_use, until);
    }
  }

  /// Whether no two elements of one of the view's tiles can have the same address.
  bool has_distinct_elements(const ir::Type& view) const {
    int long_axes = 0;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      if (view.shape[axis] > 1) long_axes += view.strides[view.axes[axis]] == ir::dynamic ? 2 : 1;
    }
    return kernel_.has_dense_views || long_axes <= 1;
  }

  /// Why a loaded tile cannot stay in its array. Empty if it can.
  std::string_view reason_to_copy(const Op& load) {
    if (load.order() != ir::Order::Weak) return "the load is atomic";
    if (is_always_copied(kernel_.type(load.operand(Role::Address))))
      return "its elements do not lie in the array as in a tile";
    const auto signal = signals_.upper_bound(places_[&load].start);
    if (signal != signals_.end() && *signal <= values_[load.result().id].last_use)
      return "another block may write it after an atomic";
    // Another thread may write. That is a race, but an index must stay what a test of it saw.
    if (steers_reach_[load.result().id]) return "addresses are made from it";
    return is_overwritten(load) ? "a store may reach it while it is needed" : "";
  }

  bool is_overwritten(const Op& load) {
    const ValueFacts& facts = values_[load.result().id];
    const std::map<std::size_t, const Op*>& writes = writes_[roots_.root(load)];
    const auto next = writes.upper_bound(places_[&load].start);
    if (next == writes.end() || next->first > facts.last_use) return false;
    // Storing each element back where it came from is safe.
    const Op& write = *next->second;
    const auto sink = std::ranges::find(facts.sinks, &write, &Sink::op);
    return next->first < facts.last_use || sink == facts.sinks.end() || sink->moved ||
           !has_distinct_elements(kernel_.type(load.operand(Role::Address))) ||
           write.operand(Role::Address) != load.operand(Role::Address) ||
           write.group(Role::Indices) != load.group(Role::Indices);
  }

  /// Whether only a product reads the tile, one element at a time and as it is.
  bool is_only_a_left_factor(Value value) const {
    const ir::Type& type = kernel_.type(value);
    if (type.element != ir::Scalar::F32 || type.shape.back() < shortest_row_left_in_place)
      return false;
    while (values_[value.id].users.size() == 1 &&
           values_[value.id].users[0]->opcode == Opcode::Reshape) {
      value = values_[value.id].users[0]->result();
      if (plan_.form(value) != Form::Fused) return false;
    }
    if (values_[value.id].users.size() != 1) return false;
    const Op& user = *values_[value.id].users[0];
    const Shape& shape = kernel_.type(value).shape;
    return user.opcode == Opcode::MmaF && user.operand(Role::Lhs) == value &&
           std::ranges::count(user.all_operands(), value) == 1 && shape.size() == 2 &&
           shape.back() == type.shape.back();
  }

  /// Whether all that reads the window is one store, or one factor of a product, on the same trip.
  bool has_one_reader(Value value) const {
    const ValueFacts& facts = values_[value.id];
    if (facts.sinks.size() != 1 || places_.at(facts.sinks[0].op).loop != facts.loop) return false;
    const Op& reader = *facts.sinks[0].op;
    // A store may work out some elements twice, so it must not read what it has written.
    if (reader.opcode == Opcode::StoreView)
      return plan_.is_steady[value.id] &&
             !is_always_copied(kernel_.type(reader.operand(Role::Address)));
    if (!reader.is_product() || reader.opcode == Opcode::MmaScaled ||
        kernel_.type(reader.result()).shape.size() != 2)
      return false;
    while (values_[value.id].users.size() == 1 && values_[value.id].users[0] != &reader)
      value = values_[value.id].users[0]->result();
    return values_[value.id].users.size() == 1 && reader.operand(Role::Accumulator) != value &&
           std::ranges::count(reader.all_operands(), value) == 1;
  }

  /// Whether one loop nest reads each element once, as it makes the same element of its own.
  bool is_only_mapped(Value value) const {
    const std::vector<Sink>& sinks = values_[value.id].sinks;
    return sinks.size() == 1 && !sinks[0].moved && !sinks[0].repeated && !steers_reach_[value.id];
  }

  /// Whether a load through pointers gives whole rows, which are as well read where they lie.
  bool can_stay_in_rows(const Op& load) {
    const ir::Type& type = kernel_.type(load.result());
    // The tile's own buffer must have room for its pointers and a row of padding.
    const std::int64_t row_bytes = type.shape.back() * type.element_size();
    const std::int64_t needed =
        type.tile_bytes() / row_bytes * std::int64_t{sizeof(void*)} + row_bytes;
    if (load.order() != ir::Order::Weak || !writes_[roots_.root(load)].empty() ||
        needed > type.tile_bytes() ||
        !(is_only_a_left_factor(load.result()) || is_only_mapped(load.result())))
      return false;
    const auto is_same_along = [&](Role role, int axis) {
      return !load.operand(role) || is_uniform(kernel_, plan_, load.operand(role), axis);
    };
    const int last = static_cast<int>(type.shape.size()) - 1;
    for (int axis = 0; axis < last; ++axis) {
      if (!is_same_along(Role::Padding, axis)) return false;
    }
    return is_same_along(Role::Mask, last) &&
           is_consecutive(kernel_, plan_, load.operand(Role::Address), last);
  }

  /// Whether it is a cheap step to long rows of pointers or to their mask, of which mostly just the
  /// ends are read.
  bool only_steers_rows(Value value, const Op& op) const {
    using enum Opcode;
    constexpr std::array cheap{AddI, SubI, MulI, ExtI, CmpI, AndI, Offset};
    const ValueFacts& facts = values_[value.id];
    return facts.from_scalars && std::ranges::count(cheap, op.opcode) > 0 &&
           kernel_.type(value).shape.back() >= shortest_tested_row &&
           std::ranges::all_of(facts.sinks, [](const Sink& sink) {
             return !sink.repeated && (sink.op->opcode == LoadPtr || sink.op->opcode == StorePtr);
           });
  }

  Form form_of(Value value, const Op& op) {
    const ValueFacts& facts = values_[value.id];
    const auto any_user = [&](const auto& test) { return std::ranges::any_of(facts.users, test); };
    const auto stored_if = [&](std::string_view reason, Form otherwise = Form::Stored) {
      plan_.reasons[value.id] = reason;
      return reason.empty() ? otherwise : Form::Stored;
    };
    const bool needs_layout = any_user([&](const Op* user) {
      return user->opcode == Opcode::Reshape && !ir::source_axes(kernel_, *user);
    });
    if (needs_layout) return stored_if("a reshape splits or merges its axes");
    if (op.opcode == Opcode::LoadView) {
      plan_.is_steady[value.id] = writes_[roots_.root(op)].empty();
      return stored_if(reason_to_copy(op), Form::Window);
    }
    if (op.opcode == Opcode::LoadPtr && can_stay_in_rows(op)) return Form::Rows;
    if (op.opcode == Opcode::Constant || op.opcode == Opcode::Iota) return Form::Fused;
    if (!op.info().is_elementwise() && !is_rearrangement(op)) return Form::Stored;

    // A terminator overwrites the very buffers that a fused operand might read.
    const bool leaves =
        any_user([](const Op* user) { return user->info().op_class == ir::OpClass::Terminator; });
    const bool too_deep =
        std::ranges::any_of(facts.sinks, [](const Sink& s) { return s.depth >= max_fused_depth; });
    if (leaves && !facts.from_scalars) return stored_if("it leaves a branch or a trip of a loop");
    if (too_deep) return stored_if("the chain of fused ops is too long");
    if (is_rearrangement(op) && op.opcode != Opcode::Permute) return Form::Fused;
    if (only_steers_rows(value, op)) return Form::Fused;
    if (facts.sinks.size() != 1) return stored_if(facts.sinks.empty() ? "" : "several ops read it");
    if (facts.sinks[0].repeated) return stored_if("each element is read many times");
    const bool stays = places_[facts.sinks[0].op].loop == facts.loop;
    return stored_if(stays ? "" : "it is read inside a loop", Form::Fused);
  }

  void choose_form(Value value, const Op* op) {
    if (!is_tile(value)) return;
    find_sinks(value);
    plan_.forms[value.id] = op != nullptr ? form_of(value, *op) : Form::Stored;
    const std::vector<Sink>& sinks = values_[value.id].sinks;
    if (!sinks.empty()) plan_.first_sinks[value.id] = sinks.front().op;
    if (plan_.form(value) == Form::Window && sinks.size() > 1)
      plan_.last_rereaders[value] =
          std::ranges::max(sinks, {}, [&](const Sink& sink) { return places_[sink.op].start; }).op;
    if (plan_.form(value) == Form::Window && has_one_reader(value))
      plan_.padded_by_reader.insert(value);
    if (plan_.form(value) != Form::Stored) return;
    for (const Sink& sink : sinks) {
      if (!sink.moved && places_[sink.op].start == values_[value.id].last_use)
        donors_[sink.op].push_back(value);
    }
  }

  std::size_t new_buffer(std::int64_t bytes, std::size_t start) {
    buffers_.push_back({round_up(static_cast<std::size_t>(bytes), cache_line_bytes), start, start});
    return buffers_.size() - 1;
  }

  void place(Value value, std::optional<std::size_t> shared, const Op& op) {
    const std::size_t buffer =
        shared ? *shared : new_buffer(kernel_.type(value).tile_bytes(), places_[&op].start);
    values_[value.id].buffer = buffer;
    buffers_[buffer].end =
        std::max({buffers_[buffer].end, values_[value.id].last_use, places_[&op].end});
  }

  /// An op may write its result over an operand that dies there. The oldest such buffer is the
  /// likeliest to be a loop's own, which then needs no copy at the end of the iteration.
  std::optional<std::size_t> donated_to(const Op& op) {
    std::optional<std::size_t> oldest;
    if (plan_.form(op.result()) == Form::Rows) return oldest;
    for (const Value donor : donors_[&op]) {
      if (kernel_.type(donor).element_size() != kernel_.type(op.result()).element_size()) continue;
      if (!oldest || values_[donor.id].buffer < oldest) oldest = values_[donor.id].buffer;
    }
    return oldest;
  }

  void assign_loop_buffers(const Op& loop) {
    const ir::Values& starts = loop.group(Role::Items);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (!is_tile(starts[i])) continue;
      const ValueFacts& start = values_[starts[i].id];
      const bool dies_here = plan_.form(starts[i]) == Form::Stored &&
                             start.last_use == places_[&loop].start &&
                             std::ranges::count(starts, starts[i]) == 1;
      place(loop.carried()[i], dies_here ? start.buffer : std::nullopt, loop);
      if (loop.opcode == Opcode::For)
        place(loop.results[i], values_[loop.carried()[i].id].buffer, loop);
    }
  }

  /// A pointer may outlive its alloca, so no tile ever shares that memory.
  void reserve_local_array(const Op& op) {
    const auto bytes =
        op.integer(ir::Attr::Count) * ir::byte_size(kernel_.type(op.result()).element) +
        op.integer(ir::Attr::Alignment);
    values_[op.result().id].buffer = new_buffer(bytes, 0);
    buffers_.back().end = clock_;
  }

  void assign_buffers(const Op& op) {
    if (op.is_loop()) assign_loop_buffers(op);
    for (const Value result : op.results) {
      const bool in_memory =
          plan_.form(result) != Form::Register && plan_.form(result) != Form::Fused;
      if (in_memory && !values_[result.id].buffer) place(result, donated_to(op), op);
    }
  }

  void find_unread_stores() {
    if (!signals_.empty()) return;
    std::set<Value> read;
    for (const Op* op : ops_) {
      if (op->opcode == Opcode::LoadView || op->opcode == Opcode::LoadPtr)
        read.insert(roots_.root(*op));
    }
    for (const Op* op : ops_) {
      if (op->opcode == Opcode::StoreView && !read.contains(roots_.root(*op)))
        plan_.unread_stores.insert(op);
    }
  }

  void find_guiding_store() {
    const auto reads_second_index = [&](const Op* op) {
      return op->opcode == Opcode::GetTileBlockId && !values_[op->results[1].id].users.empty();
    };
    const auto store = std::ranges::find_if(ops_, [&](const Op* op) {
      return op->opcode == Opcode::StoreView &&
             !is_always_copied(kernel_.type(op->operand(Role::Address)));
    });
    if (store != ops_.end() && std::ranges::any_of(ops_, reads_second_index) &&
        std::ranges::none_of(ops_, &Op::is_product))
      plan_.guiding_store = *store;
  }

  /// First fit. The buffers are already in the order of their starts.
  void lay_out() {
    std::map<std::size_t, const Buffer*> live;
    for (Buffer& buffer : buffers_) {
      std::erase_if(live, [&](const auto& entry) { return entry.second->end < buffer.start; });
      for (const auto& [offset, other] : live) {
        if (buffer.offset + buffer.bytes <= offset) break;
        buffer.offset = offset + other->bytes;
      }
      live.emplace(buffer.offset, &buffer);
      plan_.scratch_bytes = std::max(plan_.scratch_bytes, buffer.offset + buffer.bytes);
    }
    for (std::size_t id = 0; id < values_.size(); ++id) {
      if (const std::optional<std::size_t> buffer = values_[id].buffer)
        plan_.offsets[id] = buffers_[*buffer].offset;
    }
  }

  const ir::Kernel& kernel_;
  ir::MemoryRoots roots_;
  std::vector<bool> steers_reach_;
  Plan plan_;
  std::vector<ValueFacts> values_;
  std::vector<const Op*> ops_;
  std::size_t clock_ = 0;
  std::unordered_map<const Op*, Place> places_;
  std::unordered_map<const Op*, ir::Values> donors_;
  std::map<Value, std::map<std::size_t, const Op*>> writes_;
  std::set<std::size_t> signals_;  // Where the atomic writes are.
  std::vector<Buffer> buffers_;
};

}  // namespace

ir::Value Plan::unshaped(ir::Value value) const {
  while (form(value) == Form::Fused && definitions[value.id]->opcode == Opcode::Reshape)
    value = definitions[value.id]->operand(Role::Source);
  return value;
}

std::optional<std::size_t> Plan::stored_at(ir::Value value) const {
  value = unshaped(value);
  return form(value) == Form::Stored ? std::optional(offsets[value.id]) : std::nullopt;
}

Plan make_plan(const ir::Kernel& kernel, bool aliased) { return Planner(kernel, aliased).run(); }

bool is_always_copied(const ir::Type& view) {
  return view.kind == ir::Type::Kind::GatherView || ir::bit_width(view.element) == 4 ||
         view.shape.empty();
}

}  // namespace tilework::cpu
