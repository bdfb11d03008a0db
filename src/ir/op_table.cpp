#include "ir/op_table.h"

#include "support/error.h"

namespace tilework::ir {
namespace {

using enum Attr;
using enum Role;

constexpr Version v1 = Version::V13_1;
constexpr Version v2 = Version::V13_2;
constexpr Version v3 = Version::V13_3;
constexpr Version v4 = Version::V13_4;
constexpr int any = OpInfo::any_results;

constexpr AttrSpec fixed(Attr key, std::int64_t value = 0) {
  return {.key = key, .default_value = value, .fixed = true};
}

constexpr AttrSpec since(Version version, AttrSpec spec) {
  spec.since = version;
  return spec;
}

constexpr AttrSpec flush = fixed(FlushToZero);
constexpr AttrSpec nearest = fixed(Rounding, 0);
constexpr AttrSpec toward_zero = fixed(Rounding, 1);
constexpr AttrSpec full = fixed(Rounding, 5);
constexpr AttrSpec to_integer = fixed(Rounding, 6);
constexpr AttrSpec wraps = fixed(Overflow);
constexpr AttrSpec sign = {.key = Signed, .default_value = 1};
constexpr AttrSpec weak = fixed(MemoryOrder, 0);
constexpr AttrSpec relaxed = fixed(MemoryOrder, 1);
constexpr AttrSpec device_scope = fixed(Scope, 1);
constexpr AttrSpec no_scope = {.key = Scope, .fixed = true, .optional = true};
constexpr AttrSpec no_hints = {.key = Hints, .fixed = true, .optional = true};

constexpr OperandSpec source{Source};
constexpr OperandSpec lhs{Lhs};
constexpr OperandSpec rhs{Rhs};
constexpr OperandSpec condition{Condition};
constexpr OperandSpec address{Address};
constexpr OperandSpec mask{Mask, Arity::Optional};
constexpr OperandSpec token{Token, Arity::Optional};
constexpr OperandSpec items{Items, Arity::Variadic};
constexpr OperandSpec indices{Indices, Arity::Variadic};

AttrInfo describe(Attr attribute) {
  switch (attribute) {
    case FlushToZero: return {"flush_to_zero", Encoding::Flag};
    case PropagateNan: return {"propagate_nan", Encoding::Flag};
    case UnsignedCompare: return {"unsigned", Encoding::Flag};
    case Saturating: return {"saturating", Encoding::Flag};
    case FastAccumulate: return {"fast_acc", Encoding::Flag};
    case Shared: return {"global", Encoding::Flag};
    case Rounding:
      return {"rounding",
              Encoding::Enum,
              {"nearest_even", "zero", "negative_inf", "positive_inf", "approx", "full",
               "nearest_int_to_zero", "nearest_away"}};
    case Overflow: return {"overflow", Encoding::Enum, {"none", "nsw", "nuw", "nw"}};
    case Signed:
    case RhsSigned: return {"signedness", Encoding::Enum, {"unsigned", "signed"}};
    case Attr::Predicate:
      return {"predicate",
              Encoding::Enum,
              {"equal", "not_equal", "less_than", "less_than_or_equal", "greater_than",
               "greater_than_or_equal"}};
    case Ordered: return {"ordering", Encoding::Enum, {"unordered", "ordered"}};
    case MemoryOrder:
      return {"memory_order", Encoding::Enum, {"weak", "relaxed", "acquire", "release", "acq_rel"}};
    case Scope: return {"scope", Encoding::Enum, {"tl_blk", "device", "sys"}};
    case Mode:
      return {"mode",
              Encoding::Enum,
              {"and", "or", "xor", "add", "addf", "max", "min", "umax", "umin", "xchg"}};
    case Dimension: return {"dim", Encoding::Integer};
    case Count: return {"num_elem", Encoding::Integer};
    case Alignment: return {"alignment", Encoding::Integer};
    case Message: return {"message", Encoding::String};
    case Symbol: return {"symbol", Encoding::String};
    case Detail: return {"detail", Encoding::HostOnly};
    case Value: return {"value", Encoding::Constant};
    case Permutation: return {"permutation", Encoding::IntegerList};
    case Identities: return {"identities", Encoding::Identities};
    case DivisibleBy: return {"div_by", Encoding::DivisibleBy};
    case Hints: return {"optimization_hints", Encoding::Hints};
    case InBounds: return {"inbounds", Encoding::InBounds};
  }
  internal_error("unknown attribute");
}

}  // namespace

std::string to_string(Version version) {
  return text("{}.{}", major_version, static_cast<int>(version));
}

std::span<const OpInfo> all_ops() {
#define BRACED(...) {__VA_ARGS__}
#define OP(enumerator, name, code, version, op_class, results, attributes, operands) \
  {name, code, version, OpClass::op_class, results, BRACED attributes, BRACED operands},
  static const std::vector<OpInfo> table = {
#include "ir/ops.def"
  };
#undef OP
#undef BRACED
  return table;
}

const OpInfo& info(Opcode opcode) { return all_ops()[static_cast<std::size_t>(opcode)]; }

const AttrInfo& info(Attr attribute) {
  static const std::vector<AttrInfo> table = [] {
    std::vector<AttrInfo> all;
    for (int key = 0; key <= static_cast<int>(InBounds); ++key) {
      all.push_back(describe(static_cast<Attr>(key)));
    }
    return all;
  }();
  return table[static_cast<std::size_t>(attribute)];
}

}  // namespace tilework::ir
