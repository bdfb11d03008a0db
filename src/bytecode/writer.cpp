#include "bytecode/writer.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "bytecode/encoder.h"
#include "support/error.h"

namespace tilework::bytecode {
namespace {

using ir::Arity;
using ir::Encoding;
using ir::Scalar;
using ir::Type;
using ir::Version;

/// The tables that a module's functions refer to.
struct Tables {
  Version version;
  Table strings;
  Table types;
  Table constants;
  Table debug;

  std::uint64_t scalar(Scalar element) { return types.intern(Encoder().byte(element)); }

  /// From 13.4 pointers and tensor views open with flags for attributes, of which we set none.
  Encoder pointer_like(TypeTag tag, Scalar element) {
    Encoder item;
    item.byte(tag);
    if (version >= Version::V13_4) item.varint(0);
    return item.varint(scalar(element));
  }

  std::uint64_t type(const Type& t) {
    Encoder item;
    switch (t.kind) {
      case Type::Kind::Token: item.byte(TypeTag::Token); break;
      case Type::Kind::Tile: {
        const std::uint64_t element =
            t.pointer ? types.intern(pointer_like(TypeTag::Pointer, t.element)) : scalar(t.element);
        item.byte(TypeTag::Tile).varint(element).integers(t.shape, 8);
        break;
      }
      case Type::Kind::TensorView:
        item = pointer_like(TypeTag::TensorView, t.element);
        item.integers(t.extents, 8).integers(t.strides, 8);
        break;
      case Type::Kind::PartitionView: {
        Shape dimension_map(t.shape.size());
        std::iota(dimension_map.begin(), dimension_map.end(), 0);
        item.byte(TypeTag::PartitionView);
        if (version >= Version::V13_3) item.byte(t.zero_padded);
        item.integers(t.shape, 4).varint(type(t.tensor())).integers(dimension_map, 4);
        if (version < Version::V13_3) item.byte(t.zero_padded);
        if (t.zero_padded) item.byte(zero_padding);
      }
    }
    return types.intern(item);
  }

  std::uint64_t constant(std::span<const ir::Bits> values, Scalar element) {
    const auto width = static_cast<std::size_t>(ir::byte_size(element));
    Encoder item;
    item.varint(values.size() * width);
    // An i1 splat is a byte of equal bits.
    for (const ir::Bits bits : values) item.fixed(element == Scalar::I1 ? 0 - bits : bits, width);
    return constants.intern(item);
  }

  void number(Encoder& out, ir::Bits bits, Scalar element) {
    const bool real = ir::is_float(element);
    out.byte(real ? AttributeTag::Float : AttributeTag::Integer).varint(scalar(element));
    if (real) {
      out.signed_varint(static_cast<std::int64_t>(bits));
    } else {
      out.varint(bits);
    }
  }

  /// Debug attributes count from 1, since 0 means unknown.
  std::uint64_t debug_attribute(DebugTag tag, std::initializer_list<std::uint64_t> fields) {
    Encoder item;
    item.byte(tag);
    for (const std::uint64_t field : fields) item.varint(field);
    return debug.intern(item) + 1;
  }
};

class FunctionWriter {
 public:
  FunctionWriter(const ir::Module& module, const ir::Kernel& kernel, Tables& tables,
                 std::vector<std::uint64_t>& locations)
      : module_(module),
        kernel_(kernel),
        tables_(tables),
        locations_(locations),
        numbers_(kernel.types.size()) {}

  void write(Encoder& out, std::size_t debug_index, const WriteOptions& options) {
    Encoder signature;
    signature.byte(TypeTag::Function);
    define(signature, kernel_.body.arguments);
    signature.varint(0);
    out.varint(tables_.strings.intern(kernel_.name)).varint(tables_.types.intern(signature));
    out.byte(function_is_entry | (options.num_ctas ? function_has_hints : 0)).varint(debug_index);
    if (options.num_ctas) {
      out.byte(AttributeTag::Hints).varint(1).varint(tables_.strings.intern(options.target));
      out.byte(AttributeTag::Dictionary).varint(1).varint(tables_.strings.intern("num_cta_in_cga"));
      tables_.number(out, *options.num_ctas, Scalar::I32);
    }
    if (module_.source) open_scope(module_.source->name);
    locate(kernel_.at);
    for (const ir::Op& each : kernel_.body.ops) op(each);
    out.varint(code_.data().size()).bytes(code_.data());
  }

 private:
  void open_scope(const std::filesystem::path& path) {
    Table& strings = tables_.strings;
    const std::uint64_t file = tables_.debug_attribute(
        DebugTag::File, {strings.intern(path.filename()), strings.intern(path.parent_path())});
    const std::uint64_t unit = tables_.debug_attribute(DebugTag::CompileUnit, {file});
    const std::uint64_t name = strings.intern(kernel_.name);
    const auto line = static_cast<std::uint64_t>(kernel_.at.line);
    scope_ = tables_.debug_attribute(DebugTag::Subprogram, {file, line, name, name, unit, line});
    file_name_ = strings.intern(path);
  }

  void locate(Position at) {
    const auto line = static_cast<std::uint64_t>(at.line);
    const auto column = static_cast<std::uint64_t>(at.column);
    locations_.push_back(scope_ == 0 ? 0
                                     : tables_.debug_attribute(DebugTag::Location,
                                                               {scope_, file_name_, line, column}));
  }

  void number(const ir::Values& values) {
    for (const ir::Value value : values) numbers_[value.id] = next_number_++;
  }

  void types(Encoder& out, const ir::Values& values) {
    for (const ir::Value value : values) out.varint(tables_.type(kernel_.type(value)));
  }

  void define(Encoder& out, const ir::Values& arguments) {
    types(out.varint(arguments.size()), arguments);
    number(arguments);
  }

  static std::ptrdiff_t count(const ir::OpInfo& spec, Arity arity) {
    return std::ranges::count(spec.operands, arity, &ir::OperandSpec::arity);
  }

  // The word is present if this version gives the op any flag or optional part. No op in the
  // table has such parts from two versions, so the bits are in table order.
  void flags(const ir::Op& op) {
    std::uint64_t word = 0;
    unsigned bits = 0;
    const auto add = [&](bool set) { word |= std::uint64_t{set} << bits++; };
    for (const ir::AttrSpec& spec : op.info().attributes) {
      if (spec.since > tables_.version) continue;
      if (spec.optional || ir::info(spec.key).encoding == Encoding::Flag) add(op.flag(spec.key));
    }
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      if (op.info().operands[i].arity == Arity::Optional) add(!op.operands[i].empty());
    }
    if (bits > 0) code_.varint(word);
  }

  void attribute(const ir::Op& op, ir::Attr key) {
    const auto value = static_cast<std::uint64_t>(op.integer(key));
    switch (ir::info(key).encoding) {
      case Encoding::Enum: code_.byte(value); break;
      case Encoding::Integer: code_.varint(value); break;
      case Encoding::String: code_.varint(tables_.strings.intern(op.string(key))); break;
      case Encoding::Constant:
        code_.varint(tables_.constant({&value, 1}, kernel_.type(op.result()).element));
        break;
      case Encoding::IntegerList: code_.integers(op.list(key), 4); break;
      case Encoding::Identities:
        code_.varint(op.results.size());
        for (std::size_t i = 0; i < op.results.size(); ++i) {
          tables_.number(code_, op.list(key)[i], kernel_.type(op.results[i]).element);
        }
        break;
      case Encoding::DivisibleBy:
        code_.byte(AttributeTag::DivisibleBy).varint(value).byte(0);
        break;
      case Encoding::InBounds: code_.integers(Shape(op.group(ir::Role::Indices).size()), 1); break;
      case Encoding::Flag:
      case Encoding::Hints:
      case Encoding::HostOnly: break;
    }
  }

  // One variadic group among required operands goes under a total count. Otherwise each variadic
  // group has its own.
  void operands(const ir::Op& op) {
    const ir::OpInfo& spec = op.info();
    const bool total = count(spec, Arity::Variadic) == 1 && count(spec, Arity::Optional) == 0;
    if (total) code_.varint(op.all_operands().size());
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const Arity arity = spec.operands[i].arity;
      if (arity == Arity::HostOnly) continue;
      if (arity == Arity::Variadic && !total) code_.varint(op.operands[i].size());
      for (const ir::Value operand : op.operands[i]) code_.varint(numbers_[operand.id]);
    }
  }

  void op(const ir::Op& op) {
    const ir::OpInfo& spec = op.info();
    if (spec.since > tables_.version) {
      throw module_.error(op.at,
                          text("this needs the op '{}', which is in bytecode {} and later, "
                               "but version {} was asked for",
                               spec.name, to_string(spec.since), to_string(tables_.version)));
    }
    locate(op.at);
    code_.varint(spec.code);
    if (spec.results == ir::OpInfo::any_results || count(spec, Arity::Variadic) > 0) {
      code_.varint(op.results.size());
    }
    types(code_, op.results);
    flags(op);
    for (const ir::AttrSpec& each : spec.attributes) {
      if (each.since <= tables_.version && !each.optional) attribute(op, each.key);
    }
    operands(op);
    if (!op.regions.empty()) code_.varint(op.regions.size());
    for (const ir::Region& region : op.regions) {
      const std::uint64_t outer_number = next_number_;
      define(code_.varint(1), region.arguments);
      code_.varint(region.ops.size());
      for (const ir::Op& inner : region.ops) this->op(inner);
      next_number_ = outer_number;
    }
    number(op.results);
  }

  const ir::Module& module_;
  const ir::Kernel& kernel_;
  Tables& tables_;
  std::vector<std::uint64_t>& locations_;
  std::vector<std::uint64_t> numbers_;
  std::uint64_t next_number_ = 0;
  std::uint64_t scope_ = 0;
  std::uint64_t file_name_ = 0;
  Encoder code_;
};

Encoder globals_section(const ir::Module& module, Tables& tables) {
  Encoder out;
  out.varint(module.globals.size());
  for (const ir::Global& global : module.globals) {
    out.varint(tables.strings.intern(global.name));
    out.varint(tables.type(Type::tile(global.element, {std::ssize(global.values)})));
    out.varint(tables.constant(global.values, global.element));
    out.varint(ir::byte_size(global.element));
    if (tables.version >= Version::V13_3) out.byte(private_visibility).varint(0);
  }
  return out;
}

Encoder debug_section(const std::vector<std::size_t>& starts,
                      const std::vector<std::uint64_t>& locations, Table& attributes) {
  Encoder out;
  out.varint(starts.size()).align(4);
  for (const std::size_t start : starts) out.fixed(start, 4);
  out.varint(locations.size()).align(8);
  for (const std::uint64_t location : locations) out.fixed(location, 8);
  if (attributes.empty()) attributes.intern(Encoder().byte(0));  // Readers refuse an empty table.
  attributes.write(out, 4);
  return out;
}

void table_section(Encoder& out, Section id, const Table& table, std::size_t offset_width) {
  Encoder payload;
  table.write(payload, offset_width);
  out.section(id, offset_width, payload);
}

}  // namespace

Version oldest_version(const ir::Module& module) {
  Version version = oldest_written;
  for (const ir::Kernel& kernel : module.kernels) {
    ir::walk(kernel.body, [&](const ir::Op& op) { version = std::max(version, op.info().since); });
  }
  return version;
}

std::string write(const ir::Module& module, const WriteOptions& options) {
  Tables tables{.version = options.version};
  std::vector<std::size_t> starts;
  std::vector<std::uint64_t> locations;
  Encoder functions;
  functions.varint(module.kernels.size());
  for (const ir::Kernel& kernel : module.kernels) {
    starts.push_back(locations.size());
    FunctionWriter(module, kernel, tables, locations).write(functions, starts.size(), options);
  }

  Encoder out;
  out.bytes(magic).byte(ir::major_version).byte(options.version).fixed(0, 2);
  out.section(Section::Functions, 8, functions);
  if (!module.globals.empty()) out.section(Section::Globals, 1, globals_section(module, tables));
  table_section(out, Section::Constants, tables.constants, 8);
  out.section(Section::Debug, 8, debug_section(starts, locations, tables.debug));
  table_section(out, Section::Types, tables.types, 4);
  table_section(out, Section::Strings, tables.strings, 4);
  return out.byte(Section::End).data();
}

}  // namespace tilework::bytecode
