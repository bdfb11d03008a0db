#include "backends/checker/block.h"

#include <numeric>
#include <utility>

#include "backends/checker/lanes.h"
#include "backends/checker/pure_ops.h"
#include "ir/messages.h"
#include "ir/semantics.h"
#include "support/error.h"
#include "support/text.h"

namespace tilework::checker {
namespace {

using ir::TileOp;

// A loop with atomics may be waiting even though it changes something.
constexpr std::uint64_t trips_before_giving_way = 256;

}  // namespace

Block::Block(LaunchState& state, std::int64_t index)
    : state_(state),
      analysis_(state.analysis),
      kernel_(analysis_.kernel),
      own_{index},
      values_(std::exchange(state.spare_values, {})),
      frames_{{nullptr, &kernel_.body}} {
  if (!values_.empty()) return;
  values_.resize(kernel_.types.size());
  const ir::Values& parameters = kernel_.body.arguments;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ir::Type& type = kernel_.type(parameters[i]);
    const Bits bits = state.launch.arguments[i];
    value(parameters[i]) = {
        1, type.pointer ? bits : ir::integer_bits(static_cast<std::int64_t>(bits), type.element)};
  }
}

Block::~Block() {
  state_.spare_values = std::move(values_);
  for (const auto& [op, array] : allocations_) state_.memory.remove_local(array);
}

Block::Stop Block::resume() {
  waits_ = false;
  stuck_at_.reset();
  awaited_.reset();
  state_.reports.block = own_.index;
  while (!frames_.empty() && !waits_) {
    if (state_.control.interrupted()) ir::throw_interrupted();
    const ir::Op& op = frames_.back().region->ops[frames_.back().next++];
    try {
      if (++steps_ > state_.control.max_steps) {
        // Waiting for a turn takes steps too.
        if (state_.is_trial) return Stop::Failed;
        throw Fault{text("step limit: the block has not finished after {}",
                         count_of(state_.control.max_steps, "op"))};
      }
      step(op);
    } catch (const Fault& fault) {
      state_.reports.add_last(op, fault);
      return Stop::Failed;
    } catch (const Abandoned&) {
      state_.reports.is_cut_short = state_.reports.is_cut_short || !state_.memory.is_sketch;
      return Stop::Finished;
    }
  }
  return frames_.empty() ? Stop::Finished : Stop::Paused;
}

void Block::report_wait(const std::string& message) const {
  state_.reports.block = own_.index;
  state_.reports.add_last(ir::first_read(*frames_.back().owner), {message});
}

bool Block::is_needless(const ir::Op& op) const {
  if (op.results.empty()) return false;
  if (analysis_.lifetimes.is_invariant[op.result().id] && values_[op.result().id].size() > 0)
    return true;
  if (!state_.memory.is_sketch) return false;
  const auto steers = [&](ir::Value result) { return analysis_.steers[result.id]; };
  return op.opcode == Opcode::Print ||
         (op.info().is_pure() && std::ranges::none_of(op.results, steers));
}

void Block::step(const ir::Op& op) {
  if (state_.counts != nullptr) state_.counts->add_run(op);
  if (is_needless(op)) return;
  execute(op);
  if (state_.memory.has_shared_span)
    dependence_.record({kernel_, op, values_}, values_, state_.memory, state_.causes);
  for (const ir::Values& group : op.operands) {
    for (const ir::Value operand : group) {
      if (operand && analysis_.lifetimes.last_users[operand.id] == &op) value(operand) = {};
    }
  }
}

void Block::execute(const ir::Op& op) {
  const Operands in{kernel_, op, values_};
  const auto give = [&](Tile tile) { value(op.result()) = std::move(tile); };
  if (op.info().is_elementwise()) return give(map(in));
  if (kernel_.language == ir::Language::Triton && exchanges_lanes(kernel_, op))
    own_.barriers.exchange();
  switch (static_cast<TileOp>(op.opcode)) {
    case TileOp::If:
      state_.causes.require_defined(in, op.operand(Role::Condition), Sink::Branch);
      return frames_.push_back({&op, &op.regions[in[Role::Condition][0] != 0 ? 0 : 1]});
    case TileOp::For:
    case TileOp::Loop: return start_loop(in);
    case TileOp::Continue: return continue_loop(op);
    case TileOp::Yield:
    case TileOp::Break: return leave(op);
    case TileOp::Return: return frames_.clear();
    case TileOp::Assert: return check(in);
    case TileOp::GetTileBlockId:
    case TileOp::GetNumTileBlocks: {
      const ir::Grid& grid = state_.launch.grid;
      const ir::Grid axes =
          op.opcode == Opcode::GetTileBlockId ? ir::block_id(grid, own_.index) : grid;
      for (std::size_t i = 0; i < axes.size(); ++i) value(op.results[i]) = Tile(1, axes[i]);
      return;
    }
    case TileOp::GetTensorShape:
    case TileOp::GetIndexSpace:
      for (std::size_t i = 0; i < op.results.size(); ++i) {
        const auto size =
            static_cast<std::int64_t>(view_size(in[Role::Source], in.type(Role::Source), i));
        value(op.results[i]) = {1, ir::integer_bits(size, in.kernel.type(op.results[i]).element)};
      }
      return;
    case TileOp::Reduce:
    case TileOp::Scan: {
      std::vector<Tile> results = reduce(in, state_.causes);
      for (std::size_t i = 0; i < results.size(); ++i) value(op.results[i]) = std::move(results[i]);
      return;
    }
    case TileOp::Constant:
    case TileOp::Iota: {
      const auto count = static_cast<std::size_t>(ir::element_count(in.result().shape));
      Tile tile(count, op.integer(Attr::Value));
      std::ranges::copy(op.list(Attr::Value), tile.begin());
      if (op.opcode == Opcode::Iota) std::iota(tile.begin(), tile.begin() + count, 0);
      return give(std::move(tile));
    }
    case TileOp::GetGlobal: {
      const Array& global = state_.launch.globals[analysis_.globals.at(op.string(Attr::Symbol))];
      return give({1, address_of(global.bytes().data())});
    }
    case TileOp::Alloca: return give(allocate(in));
    case TileOp::Assume: check_promise(in, state_.reports); return give(in[Role::Source]);
    case TileOp::MakeTensorView: return give(make_tensor_view(in, state_.causes));
    case TileOp::MakePartitionView:
    case TileOp::MakeStridedView:
    case TileOp::MakeGatherView: return give(in[Role::Address]);
    case TileOp::Broadcast:
    case TileOp::Reshape:
    case TileOp::Permute:
    case TileOp::Cat:
    case TileOp::Extract:
    case TileOp::Insert:
    case TileOp::Pack:
    case TileOp::Unpack: return give(rearrange(in, state_.causes));
    case TileOp::MmaF:
    case TileOp::MmaI:
    case TileOp::MmaScaled: return give(matrix_product(in, state_.causes));
    case TileOp::Print: print(in); [[fallthrough]];
    case TileOp::MakeToken:
    case TileOp::JoinTokens:
    case TileOp::LaunchDependents:
    case TileOp::WaitForGrid:
    case TileOp::AliasFence: {
      if (op.opcode == Opcode::AliasFence) own_.barriers.pass();
      Tile token;
      for (const ir::Value operand : op.all_operands())
        token.events = token.events.united(in[operand].events);
      return give(std::move(token));
    }
    case TileOp::LoadPtr:
    case TileOp::StorePtr:
    case TileOp::AtomicRmw:
    case TileOp::AtomicCas:
    case TileOp::LoadView:
    case TileOp::StoreView:
    case TileOp::AtomicView: {
      const Events used =
          state_.memory.has_shared_span ? dependence_.before(in, state_.causes) : Events();
      Accessed done = access({in, state_, own_}, used);
      waits_ = state_.is_trial && op.order() != ir::Order::Weak;
      give(std::move(done.loaded));
      value(op.results.back()).events = std::move(done.token);
      return;
    }
    case TileOp::MultimemLoad:
    case TileOp::MultimemUpdate:
    case TileOp::MultimemStore: internal_error("a multimem op was not lowered");
  }
}

Tile Block::map(const Operands& in) {
  for (const ir::Values& group : in.op.operands) operands_.push_back(in[group.front()]);
  Tile result = map_elements(in.kernel, in.op, operands_);
  find_flaws(in.kernel, in.op, operands_, state_.causes, result);
  if (analysis_.is_narrow_offset[in.op.result().id])
    find_wrapped_offsets(in.kernel, in.op, operands_, state_.causes, result);
  operands_.clear();
  return result;
}

/// Each trip of a loop has memory of its own, with no past.
Tile Block::allocate(const Operands& in) {
  Array& array = allocations_[&in.op];
  state_.memory.remove_local(array);
  array = ir::allocate_elements(in.result().element, in.op.integer(Attr::Count),
                                in.op.integer(Attr::Alignment));
  state_.memory.add_local(array);
  return {1, address_of(array.bytes().data())};
}

void Block::print(const Operands& in) const {
  const ir::Values& items = in.op.group(Role::Items);
  bool is_sound = true;
  const std::string printed =
      ir::print_text(in.kernel, in.op, [&](std::size_t item, std::int64_t lane) {
        is_sound = state_.causes.admit(in, items[item], lane, Sink::Print) && is_sound;
        return in[items[item]][lane];
      });
  if (is_sound && state_.print) state_.print(own_.index, printed);
}

void Block::check(const Operands& in) const {
  const Tile& condition = in[Role::Condition];
  if (!state_.causes.admit(in, in.op.operand(Role::Condition), 0, condition.size(), Sink::Assert))
    return;
  const auto lane = std::ranges::find(condition, 0) - condition.begin();
  if (lane == std::ssize(condition)) return;
  std::vector<std::int64_t> details;
  for (const ir::Value detail : in.op.group(Role::Details))
    details.push_back(ir::signed_value(in[detail][lane], in.kernel.type(detail).element));
  throw Fault{ir::assert_text(in.kernel, in.op, lane, details)};
}

void Block::pass(const ir::Values& from, std::span<const ir::Value> to) {
  for (const ir::Value source : from) operands_.push_back(value(source));
  for (std::size_t i = 0; i < to.size(); ++i) value(to[i]) = std::move(operands_[i]);
  operands_.clear();
}

bool Block::is_less(const ir::Op& loop, Bits first, Bits second) const {
  return ir::compare_integers(ir::Predicate::Lt, first, second,
                              kernel_.type(loop.operand(Role::Upper)).element,
                              !loop.flag(Attr::UnsignedCompare));
}

void Block::start_loop(const Operands& in) {
  const ir::Op& loop = in.op;
  if (loop.opcode == Opcode::For) {
    for (const Role role : {Role::Lower, Role::Upper, Role::Step})
      state_.causes.require_defined(in, loop.operand(role), Sink::Branch);
    if (!is_less(loop, 0, in[Role::Step][0])) {
      throw Fault{text("bad step: a counted loop needs a positive one, and this is {}",
                       ir::signed_value(in[Role::Step][0], in.type(Role::Step).element))};
    }
    if (!is_less(loop, in[Role::Lower][0], in[Role::Upper][0]))
      return pass(loop.group(Role::Items), loop.results);
    value(loop.regions.front().arguments.front()) = in[Role::Lower];
  }
  pass(loop.group(Role::Items), loop.carried());
  frames_.push_back({&loop, &loop.regions.front(), 0, state_.memory.changes});
  if (analysis_.waiting_loops.contains(&loop)) own_.trip.start(loop);
}

void Block::notice_waiting(const ir::Op& terminator) {
  Frame& frame = frames_.back();
  const auto loop = analysis_.waiting_loops.find(frame.owner);
  if (loop == analysis_.waiting_loops.end()) return;
  const auto is_unchanged = [&](std::size_t i) {
    return std::ranges::equal(std::as_const(value(terminator.group(Role::Items)[i])),
                              std::as_const(value(frame.owner->carried()[i])));
  };
  if (std::ranges::all_of(loop->second.deciding, is_unchanged)) {
    if (frame.changes == state_.memory.changes) stuck_at_ = frame.changes;
    if (own_.trip.is_whole_trip_of(*frame.owner) && own_.trip.still_stand()) awaited_ = own_.trip;
  }
  frame.changes = state_.memory.changes;
  own_.trip.start(*frame.owner);
  waits_ = is_stuck() || (loop->second.polls && ++frame.trips % trips_before_giving_way == 0);
}

void Block::continue_loop(const ir::Op& terminator) {
  while (!frames_.back().owner->is_loop()) frames_.pop_back();
  const ir::Op& loop = *frames_.back().owner;
  if (loop.opcode == Opcode::For) {
    const ir::Value counter = loop.regions.front().arguments.front();
    const Bits next =
        ir::integer_op(Opcode::AddI, value(counter)[0], value(loop.operand(Role::Step))[0],
                       kernel_.type(counter).element, true);
    if (!is_less(loop, next, value(loop.operand(Role::Upper))[0]) ||
        is_less(loop, next, value(counter)[0]))
      return leave(terminator);
    // The terminator may pass on the counter itself.
    pass(terminator.group(Role::Items), loop.carried());
    value(counter) = {1, next};
  } else {
    notice_waiting(terminator);
    pass(terminator.group(Role::Items), loop.carried());
  }
  frames_.back().next = 0;
}

void Block::leave(const ir::Op& terminator) {
  while (terminator.opcode == Opcode::Break && !frames_.back().owner->is_loop()) frames_.pop_back();
  pass(terminator.group(Role::Items), frames_.back().owner->results);
  frames_.pop_back();
}

}  // namespace tilework::checker
