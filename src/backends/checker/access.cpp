#include "backends/checker/access.h"

#include "ir/semantics.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::checker {
namespace {

using ir::AtomicMode;

/// A GPU's atomic addition flushes the subnormals of f32, and of no other type.
Bits atomic_sum(Scalar type, Bits old, Bits given) {
  const auto held = [&](Bits bits) { return type == Scalar::F32 ? ir::flushed(bits) : bits; };
  return held(
      ir::float_bits(ir::float_value(held(old), type) + ir::float_value(held(given), type), type));
}

Bits updated(AtomicMode mode, Scalar type, Bits old, Bits given) {
  if (mode == AtomicMode::Exchange) return given;
  if (mode == AtomicMode::AddF) return atomic_sum(type, old, given);
  constexpr std::array opcodes{Opcode::AndI, Opcode::OrI,  Opcode::XorI, Opcode::AddI, Opcode::AddF,
                               Opcode::MaxI, Opcode::MinI, Opcode::MaxI, Opcode::MinI};
  return ir::integer_op(opcodes.at(static_cast<std::size_t>(mode)), old, given, type,
                        mode < AtomicMode::UMax);
}

class Access {
 public:
  explicit Access(const AccessSite& site)
      : site_(site),
        in_(site.in),
        memory_(site.state.memory),
        causes_(site.state.causes),
        type_(site.type),
        size_(site.size),
        halves_(site.halves),
        source_(site.source),
        scratch_(memory_.is_sketch ? nullptr : memory_.scratch(in_.op)),
        is_atomic_(site.is_atomic),
        steers_(site.state.analysis.steers[in_.op.result().id]),
        gives_result_(in_.op.info().reads() && (steers_ || !memory_.is_sketch)) {}

  Accessed run(const Events& used) {
    if (!memory_.is_sketch) begin(used);
    const Lanes lanes = active_lanes(in_, causes_, site_.own != nullptr ? site_.own->name : "",
                                     scratch_ != nullptr);
    if (gives_result_) fill_inactive(lanes.runs);
    for (const Run& each : lanes.lost) lose(each);
    if (scratch_ != nullptr && source_ != nullptr) *scratch_ = *source_;
    std::int64_t active = 0;
    for (const Run& each : lanes.runs) {
      perform(each);
      active += static_cast<std::int64_t>(each.count);
    }
    for (const Bits at : published_) memory_.released[at] = all_found_;
    if (changed_) {
      ++memory_.changes;
      site_.block.trip.give_up();
    }
    if (site_.state.counts != nullptr && scratch_ == nullptr)
      site_.state.counts->add_access(in_.op, active);
    return std::move(out_);
  }

 private:
  Bits address(const Run& run, std::size_t i) const { return site_.address(run, i); }

  void begin(const Events& used) {
    const Events before = in_.op.operand(Role::Token) ? in_[Role::Token].events.united(used) : used;
    const Events own(memory_.history.begin(in_.op, site_.block.index, before));
    own_events_ = all_found_ = out_.token = before.united(own);
    site_.block.barriers.begin();
    if (in_.op.acquires() || in_.op.releases()) site_.block.barriers.pass();
  }

  void fill_inactive(const std::vector<Run>& runs) {
    Tile& loaded = out_.loaded = Tile(static_cast<std::size_t>(ir::element_count(type_.shape)));
    const Tile* given =
        in_.find(in_.op.opcode == Opcode::AtomicCas ? Role::Expected : Role::Padding);
    // In a sketch, what steers nothing has not been worked out.
    if (given != nullptr && given->size() == 0)
      return loaded.spoil(0, loaded.size(), Causes::unknown);
    const Tile* mask = in_.find(Role::Mask);
    for (std::size_t i = 0; scratch_ != nullptr && mask != nullptr && i < mask->size(); ++i)
      loaded.add_flaw(i, mask->flaw(i));
    std::size_t lane = 0;
    const auto fill_until = [&](std::size_t end) {
      if (lane == end) return;
      const Bits padding =
          ir::padding_bits(type_.padding.value_or(ir::Padding::Zero), type_.element);
      const Flaw flaw =
          type_.padding || given != nullptr
              ? 0
              : causes_.flaw(in_.op, type_.is_tile() ? Cause::Masked : Cause::Unpadded);
      for (; lane < end; ++lane) {
        loaded[lane] = given != nullptr ? (*given)[lane] : padding;
        loaded.add_flaw(lane, given != nullptr ? given->flaw(lane) : flaw);
      }
    };
    for (const Run& each : runs) {
      fill_until(each.lane);
      lane += each.count;
    }
    fill_until(loaded.size());
  }

  void lose(const Run& run) {
    if (gives_result_) out_.loaded.spoil(run.lane, run.count, Causes::unknown);
  }

  /// Returns the lanes of a load that read what nothing has written. For an update that is a fault
  /// at once, and it goes on from 0.
  std::vector<std::size_t> check_written(const Run& run, const Place& place) {
    std::vector<std::size_t> lanes;
    const bool builds_on_old =
        source_ != nullptr && (in_.op.opcode == Opcode::AtomicCas ||
                               in_.op.choice<AtomicMode>(Attr::Mode) != AtomicMode::Exchange);
    find_unwritten(site_, run, place, [&](std::size_t i) { lanes.push_back(i); });
    if (!builds_on_old) return lanes;
    for (const std::size_t i : lanes) {
      site_.report("undefined value", nullptr, run.lane + i, [&] {
        return Fault{text("undefined value: {} starts from memory that nothing has written{}",
                          site_.text_of(place.region, run, i), site_.at_lane(run.lane + i))};
      });
      std::fill_n(place.bytes + i * run.stride, size_, std::byte{0});
    }
    return {};
  }

  void perform(const Run& run) {
    const std::optional<Place> place = place_of(site_, run);
    if (!place) {
      if (run.count == 1) return lose(run);
      const std::size_t half = run.count / 2;
      perform({run.lane, half, run.place, run.stride});
      return perform(
          {run.lane + half, run.count - half, run.place + half * run.stride, run.stride});
    }
    const Region& region = place->region;
    if (memory_.is_sketch && (!region.has_memory || place->span.is_watched || !gives_result_))
      return lose(run);
    if (scratch_ == nullptr) {
      for (const Role role : {Role::Source, Role::Expected}) {
        if (const ir::Value value = in_.op.operand(role))
          causes_.admit(in_, value, run.lane, run.count, Sink::Memory);
      }
    } else if (source_ == nullptr) {
      const std::size_t start = (address(run, 0) - address_of(region.first)) / size_;
      for (std::size_t i = 0; i < run.count; ++i)
        out_.loaded.add_flaw(run.lane + i, scratch_->flaw(start + i));
    }
    std::vector<std::size_t> unwritten;
    if (region.may_be_unwritten && scratch_ == nullptr) {
      if (in_.op.info().reads()) unwritten = check_written(run, *place);
      if (source_ != nullptr && !region.is_local) memory_.last_stores[region.first] = &in_.op;
    }
    if (place->span.is_watched) check_order(site_, run, *place);
    note_for_waiting(run, *place);
    move(run, place->bytes);
    if (unwritten.empty() || !gives_result_ || in_.result().is_token()) return;
    const Flaw flaw = causes_.flaw(in_.op, Cause::Unwritten, escaped(region.name));
    for (const std::size_t i : unwritten) out_.loaded.spoil(run.lane + i, 1, flaw);
  }

  /// A store counts too, since whether it changes anything depends on what was there.
  void note_for_waiting(const Run& run, const Place& place) {
    if (place.region.is_local || scratch_ != nullptr || halves_ != 0)
      return site_.block.trip.give_up();
    site_.block.trip.add(place.bytes, run.count, run.stride, size_);
  }

  void move(const Run& run, std::byte* bytes) {
    if (size_ == 4) return move_as<std::uint32_t>(run, bytes);
    if (size_ == 8) return move_as<std::uint64_t>(run, bytes);
    return size_ == 2 ? move_as<std::uint16_t>(run, bytes) : move_as<std::uint8_t>(run, bytes);
  }

  template <typename Element>
  void move_as(const Run& run, std::byte* bytes) {
    auto* elements = reinterpret_cast<Element*>(bytes);
    const std::size_t step = run.stride / size_;
    const std::size_t count = run.count;
    if (is_atomic_ || halves_ != 0 || type_.element == Scalar::I1) {
      for (std::size_t i = 0; i < run.count; ++i)
        move_one(elements[(address(run, i) - address(run, 0)) / size_], run, i);
    } else if (source_ == nullptr) {
      Bits* out = out_.loaded.begin() + run.lane;
      vectorised([=] {
        for (std::size_t i = 0; i < count; ++i) out[i] = elements[i * step];
      });
    } else {
      const Bits* in = source_->begin() + run.lane;
      for (std::size_t i = 0; memory_.counts_changes && i < count && !changed_; ++i)
        changed_ = elements[i * step] != in[i];
      vectorised([=] {
        for (std::size_t i = 0; i < count; ++i) elements[i * step] = static_cast<Element>(in[i]);
      });
    }
  }

  template <typename Element>
  void move_one(Element& element, const Run& run, std::size_t i) {
    const std::size_t lane = run.lane + i;
    const Bits shift = (run.place + i * run.stride) % 2 * 4 * halves_;
    const Bits mask = halves_ != 0 ? Bits{0xF} << shift : ~Bits{0};
    const Bits old = type_.element == Scalar::I1 ? Bits{element != 0} : (element & mask) >> shift;
    const bool reads = in_.op.info().reads();
    if (reads) out_.loaded[lane] = old;
    const Tile* expected = in_.find(Role::Expected);
    const bool writes = source_ != nullptr && (expected == nullptr || (*expected)[lane] == old);
    if (is_atomic_ && site_.state.analysis.may_synchronise) synchronise(address(run, i), writes);
    if (!writes) return;
    Bits value = (*source_)[lane];
    if (reads && expected == nullptr)
      value = updated(in_.op.choice<AtomicMode>(ir::Attr::Mode), type_.element, old, value);
    changed_ = changed_ || value != old;
    element = static_cast<Element>((element & ~mask) | value << shift);
  }

  /// A block that does not act on what it has read cannot know who came before it. That it then
  /// finds their releases is luck, and orders nothing.
  bool knows_order(Bits at) {
    if (!in_.op.acquires() && steers_) site_.block.observed.insert(at);
    return in_.op.acquires() && (steers_ || site_.block.observed.contains(at));
  }

  /// An update carries on what earlier releases left there. A store starts afresh.
  void synchronise(Bits at, bool writes) {
    const auto found = memory_.released.find(at);
    const Events left =
        found != memory_.released.end() && in_.op.info().reads() ? found->second : Events();
    const auto [entry, is_new] = met_.try_emplace(left.identity(), Met{left, left});
    Met& met = entry->second;
    if (knows_order(at) && !std::exchange(met.is_acquired, true))
      out_.token = out_.token.united(left);
    if (is_new && in_.op.acquires()) all_found_ = all_found_.united(left);
    // Lanes that acquire and release all leave one set. Sets of their own would have a gap for
    // each block that has not been there, and so grow without end.
    if (writes && in_.op.order() == ir::Order::AcquireRelease) return published_.push_back(at);
    if (is_new && in_.op.releases()) met.replacement = left.united(own_events_);
    if (writes && (in_.op.releases() || found != memory_.released.end()))
      memory_.released[at] = met.replacement;
  }

  /// A set that some lane has found at its address.
  struct Met {
    Events found, replacement;
    bool is_acquired = false;
  };

  const AccessSite& site_;
  const Operands& in_;
  Memory& memory_;
  Causes& causes_;
  const ir::Type& type_;
  std::size_t size_;
  unsigned halves_;
  const Tile* source_;
  Tile* scratch_;
  bool is_atomic_;
  bool steers_;
  bool gives_result_;
  bool changed_ = false;
  Events own_events_;
  Events all_found_;  // With those.
  std::vector<Bits> published_;
  std::map<const void*, Met> met_;
  Accessed out_;
};

}  // namespace

Accessed access(const AccessSite& site, const Events& used) { return Access(site).run(used); }

}  // namespace tilework::checker
