#include "checker/block.h"

#include <algorithm>
#include <numeric>

#include "ir/semantics.h"

namespace tilework::checker {

using ir::Attr;
using ir::Bits;
using ir::Opcode;
using ir::Role;

Block::Block(const LaunchState& launch, std::int64_t index)
    : launch_(launch),
      index_(index),
      values_(launch.kernel.types.size()),
      frames_{{nullptr, &launch.kernel.body}} {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    value(launch.kernel.body.arguments[i]) = {launch.arguments[i]};
  }
}

Block::~Block() {
  for (const auto& [op, address] : allocations_) launch_.memory.remove(address);
}

bool Block::resume(std::size_t budget) {
  for (; budget > 0 && !frames_.empty(); --budget) {
    const ir::Op& op = frames_.back().region->ops[frames_.back().next++];
    try {
      execute(op);
    } catch (const Fault& fault) {
      frames_.clear();
      throw ir::block_error(launch_.module, op, fault.message, launch_.grid, index_);
    }
  }
  return frames_.empty();
}

void Block::execute(const ir::Op& op) {
  const Operands in{launch_.kernel, op, values_};
  switch (op.opcode) {
    case Opcode::If:
      frames_.push_back({&op, &op.regions[in[Role::Condition].front() != 0 ? 0 : 1]});
      break;
    case Opcode::For:
    case Opcode::Loop: start_loop(op); break;
    case Opcode::Continue: continue_loop(op); break;
    case Opcode::Yield:
    case Opcode::Break: leave(op); break;
    case Opcode::Return: frames_.clear(); break;
    case Opcode::Assert: check(in); break;
    case Opcode::Print:
      if (!launch_.print) break;
      launch_.print(ir::print_text(launch_.kernel, op, [&](std::size_t item, std::int64_t element) {
        return value(op.group(Role::Items)[item])[element];
      }));
      break;
    case Opcode::GetTileBlockId:
    case Opcode::GetNumTileBlocks: {
      const ir::Grid axes =
          op.opcode == Opcode::GetTileBlockId ? ir::block_id(launch_.grid, index_) : launch_.grid;
      for (std::size_t i = 0; i < axes.size(); ++i)
        value(op.results[i]) = {static_cast<Bits>(axes[i])};
      break;
    }
    case Opcode::StorePtr:
    case Opcode::StoreView: launch_.memory.access(in); break;
    case Opcode::MakeToken:
    case Opcode::JoinTokens: break;
    default: value(op.result()) = compute(in);
  }
}

Tile Block::compute(const Operands& in) {
  const ir::Op& op = in.op;
  if (op.info().is_elementwise()) return map_elements(in);
  if (op.info().reads()) return launch_.memory.access(in);
  const auto count = static_cast<std::size_t>(ir::element_count(in.result().shape));
  switch (op.opcode) {
    case Opcode::Constant:
    case Opcode::Iota: {
      Tile tile(count, op.integer(Attr::Value));
      if (op.opcode == Opcode::Iota) std::iota(tile.begin(), tile.end(), 0);
      return tile;
    }
    case Opcode::GetGlobal:
      return {launch_.global_addresses[launch_.module.global_index(op.string(Attr::Symbol))]};
    case Opcode::Alloca: {
      const auto [entry, is_new] = allocations_.try_emplace(&op);
      if (is_new) {
        entry->second =
            launch_.memory.add(Array(ir::dtype_of(in.result().element), {op.integer(Attr::Count)}));
      }
      return {entry->second};
    }
    case Opcode::Assume: return in[Role::Source];
    case Opcode::MakeTensorView: return make_tensor_view(in);
    case Opcode::MakePartitionView: return in[Role::Address];
    case Opcode::Reduce: return reduce(in);
    case Opcode::MmaF:
    case Opcode::MmaI: return matrix_product(in);
    default: return rearrange(in);
  }
}

// The body is element-wise, so it can combine two halves of the tile at once, and then the halves
// of that.
Tile Block::reduce(const Operands& in) {
  const ir::Region& body = in.op.regions.front();
  const auto axis = static_cast<std::size_t>(in.op.integer(Attr::Dimension));
  const Shape& shape = in.type(Role::Items).shape;
  const auto inner = static_cast<std::size_t>(ir::row_major_strides(shape)[axis]);
  const auto combine = [&](Tile elements, Tile sums) {
    const std::size_t count = elements.size();
    value(body.arguments[0]) = std::move(elements);
    value(body.arguments[1]) = std::move(sums);
    for (const ir::Op& op : std::span(body.ops).first(body.ops.size() - 1)) {
      value(op.result()) = op.opcode == Opcode::Constant
                               ? Tile(count, op.integer(Attr::Value))
                               : map_elements({launch_.kernel, op, values_});
    }
    return value(body.ops.back().operand(Role::Items));
  };
  Tile rest = in[Role::Items];
  for (auto half = static_cast<std::size_t>(shape[axis] / 2) * inner; half >= inner; half /= 2) {
    std::array<Tile, 2> halves;
    for (std::size_t i = 0; i < rest.size(); ++i) halves[i / half % 2].push_back(rest[i]);
    rest = combine(std::move(halves[1]), std::move(halves[0]));
  }
  return combine(rest, Tile(rest.size(), in.op.list(Attr::Identities).front()));
}

void Block::check(const Operands& in) const {
  const Tile& condition = in[Role::Condition];
  const auto lane = std::ranges::find(condition, 0) - condition.begin();
  if (lane == std::ssize(condition)) return;
  std::vector<std::int64_t> details;
  for (const ir::Value detail : in.op.group(Role::Details)) {
    details.push_back(ir::signed_value(values_[detail.id][lane], in.kernel.type(detail).element));
  }
  throw Fault{ir::assert_text(in.kernel, in.op, lane, details)};
}

void Block::pass(const ir::Values& from, std::span<const ir::Value> to) {
  std::vector<Tile> passed;
  passed.reserve(from.size());
  for (const ir::Value source : from) passed.push_back(value(source));
  for (std::size_t i = 0; i < to.size(); ++i) value(to[i]) = std::move(passed[i]);
}

bool Block::has_trip_left(const ir::Op& loop, Bits counter) const {
  const Operands in{launch_.kernel, loop, values_};
  return ir::compare_integers(ir::Predicate::Lt, counter, in[Role::Upper].front(),
                              in.type(Role::Upper).element, !loop.flag(Attr::UnsignedCompare));
}

void Block::start_loop(const ir::Op& loop) {
  if (loop.opcode == Opcode::For) {
    const Bits first = value(loop.operand(Role::Lower)).front();
    if (!has_trip_left(loop, first)) {
      pass(loop.group(Role::Items), loop.results);
      return;
    }
    value(loop.regions.front().arguments.front()) = {first};
  }
  pass(loop.group(Role::Items), loop.carried());
  frames_.push_back({&loop, &loop.regions.front()});
}

void Block::continue_loop(const ir::Op& terminator) {
  while (!frames_.back().owner->is_loop()) frames_.pop_back();
  const ir::Op& loop = *frames_.back().owner;
  if (loop.opcode == Opcode::For) {
    const ir::Value counter = loop.regions.front().arguments.front();
    Bits& count = value(counter).front();
    count = ir::integer_op(Opcode::AddI, count, value(loop.operand(Role::Step)).front(),
                           launch_.kernel.type(counter).element, true);
    if (!has_trip_left(loop, count)) {
      leave(terminator);
      return;
    }
  }
  pass(terminator.group(Role::Items), loop.carried());
  frames_.back().next = 0;
}

void Block::leave(const ir::Op& terminator) {
  while (terminator.opcode == Opcode::Break && !frames_.back().owner->is_loop()) frames_.pop_back();
  pass(terminator.group(Role::Items), frames_.back().owner->results);
  frames_.pop_back();
}

}  // namespace tilework::checker
