#include "ir/printer.h"

#include <cmath>

#include "support/text.h"

namespace tilework::ir {
namespace {

std::string literal(Bits bits, Scalar type) {
  if (type == Scalar::I1) return bits != 0 ? "true" : "false";
  if (!is_float(type)) return std::to_string(signed_value(bits, type));
  const double value = float_value(bits, type);
  if (!std::isfinite(value)) return text("0x{:X}", bits);
  std::string digits =
      type == Scalar::F64 ? text("{}", value) : text("{}", static_cast<float>(value));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string string_literal(std::string_view content) {
  std::string result = "\"";
  for (const char c : content) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= ' ' && byte <= '~' && c != '"' && c != '\\';
    result += plain ? std::string(1, c) : text("\\{:02X}", byte);
  }
  return result + '"';
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel), names_(kernel.types.size()) {}

  std::string run() {
    for (std::size_t i = 0; i < kernel_.body.arguments.size(); ++i) {
      names_[kernel_.body.arguments[i].id] = text("%arg{}", i);
    }
    out_ = text("entry @{}({})", kernel_.name, declarations(kernel_.body.arguments));
    region(kernel_.body, 0);
    return out_ + '\n';
  }

 private:
  const std::string& name(Value value) {
    std::string& known = names_[value.id];
    if (known.empty()) known = text("%{}", next_number_++);
    return known;
  }

  std::string names(const Values& values) {
    return join(values, ", ", [&](Value value) { return name(value); });
  }

  std::string types(const Values& values) const {
    return join(values, ", ", [&](Value value) { return to_string(kernel_.type(value)); });
  }

  std::string declarations(const Values& values) {
    return join(values, ", ",
                [&](Value value) { return name(value) + ": " + to_string(kernel_.type(value)); });
  }

  std::string attribute(const Op& op, const AttrSpec& spec) const {
    const AttrInfo& about = info(spec.key);
    // What cannot vary is noise, except that readers look for a memory op's ordering.
    if (spec.optional || (spec.fixed && spec.key != Attr::MemoryOrder && spec.key != Attr::Scope)) {
      return {};
    }
    const std::int64_t number = op.integer(spec.key);
    const Scalar element = op.results.empty() ? Scalar::I1 : kernel_.type(op.result()).element;
    switch (about.encoding) {
      case Encoding::Flag: return std::string(number != 0 ? about.name : "");
      case Encoding::Enum: return std::string(about.enumerators.at(number));
      case Encoding::Integer: return text("{} = {}", about.name, number);
      case Encoding::String:
        return spec.key == Attr::Symbol ? "@" + op.string(spec.key)
                                        : string_literal(op.string(spec.key));
      case Encoding::Constant: return text("<{}: {}>", name_of(element), literal(number, element));
      case Encoding::IntegerList: return text("[{}]", join_numbers(op.list(spec.key), ", "));
      case Encoding::Identities:
        return text("identities = [{}]", join(op.list(spec.key), ", ", [&](std::int64_t bits) {
                      return literal(bits, element);
                    }));
      case Encoding::DivisibleBy: return text("div_by<{}>", number);
      case Encoding::HostOnly:
        return op.string(spec.key).empty() ? "" : string_literal(op.string(spec.key));
      default: return {};
    }
  }

  std::string operands(const Op& op) {
    std::string result;
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      if (op.operands[i].empty()) continue;
      const std::string list = names(op.operands[i]);
      const std::string_view comma = result.empty() ? "" : ",";
      switch (op.info().operands[i].role) {
        case Role::Indices: result += text("[{}]", list); break;
        case Role::Token: result += text(" token = {}", list); break;
        case Role::Extents: result += text(", shape = [{}]", list); break;
        case Role::Strides: result += text(", strides = [{}]", list); break;
        default: result += text("{} {}", comma, list);
      }
    }
    return result;
  }

  std::string loop_header(const Op& op) {
    std::string result;
    if (op.opcode == Opcode::For) {
      const Value counter = op.regions.front().arguments.front();
      result = text(" {} in ({} to {}, step {}) : {}", name(counter), name(op.operand(Role::Lower)),
                    name(op.operand(Role::Upper)), name(op.operand(Role::Step)), types({counter}));
    }
    if (op.carried().empty()) return result;
    std::size_t i = 0;
    return result + text(" iter_values({})", join(op.carried(), ", ", [&](Value argument) {
                           return name(argument) + " = " + name(op.group(Role::Items)[i++]);
                         }));
  }

  void print(const Op& op, std::size_t depth) {
    out_.append(2 * depth, ' ');
    if (!op.results.empty()) out_ += names(op.results) + " = ";
    out_ += op.info().name;
    for (const AttrSpec& spec : op.info().attributes) {
      if (const std::string shown = attribute(op, spec); !shown.empty()) out_ += " " + shown;
    }
    out_ += op.is_loop() ? loop_header(op) : operands(op);
    if (!op.results.empty()) {
      const bool control = op.info().op_class == OpClass::Control;
      out_ += control ? text(" -> ({})", types(op.results)) : " : " + types(op.results);
    }
    if (op.opcode == Opcode::Reduce) out_ += text(" ({})", declarations(op.regions[0].arguments));
    for (std::size_t i = 0; i < op.regions.size(); ++i) {
      if (i > 0 && op.regions[i].ops.size() == 1 && is_bare_yield(op.regions[i].ops[0])) break;
      if (i > 0) out_ += " else";
      region(op.regions[i], depth);
    }
    out_ += '\n';
  }

  static bool is_bare_yield(const Op& op) {
    return op.opcode == Opcode::Yield && op.group(Role::Items).empty();
  }

  void region(const Region& body, std::size_t depth) {
    out_ += " {\n";
    for (const Op& op : body.ops) {
      if (!is_bare_yield(op)) print(op, depth + 1);
    }
    out_.append(2 * depth, ' ');
    out_ += '}';
  }

  const Kernel& kernel_;
  std::vector<std::string> names_;
  int next_number_ = 0;
  std::string out_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Printer(kernel).run(); }

std::string to_string(const Module& module) {
  std::string out;
  for (const Global& global : module.globals) {
    const std::string values =
        join(global.values, ", ", [&](Bits bits) { return literal(bits, global.element); });
    out += text("global @{} <{}: [{}]> : {}\n", global.name, name_of(global.element), values,
                to_string(Type::tile(global.element, {std::ssize(global.values)})));
  }
  for (const Kernel& kernel : module.kernels) out += to_string(kernel);
  return out;
}

}  // namespace tilework::ir
