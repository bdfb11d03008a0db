#include "basic/lowering.h"

namespace tilework::basic {
namespace {

using ir::Opcode;
using ir::Type;
using Kind = Stmt::Kind;
using enum ir::Scalar;

// CUDA's printf takes no more.
constexpr std::size_t max_print_arguments = 32;

Values subscripts_of(Lowering& l, const Expr& target) {
  Values subscripts;
  for (const Expr& subscript : target.operands) subscripts.push_back(evaluate(l, subscript));
  return subscripts;
}

void assign(Lowering& l, const Expr& target, const std::function<Value()>& compute,
            decltype(store)* write = store) {
  const Values subscripts = subscripts_of(l, target);
  const Value value = coerce(l, compute(), target.element, target.shape);
  l.b.at = target.at;
  if (target.kind == Expr::Kind::Name) {
    l.variables.set(target.index, value);
    l.variables.set(l.variables.padding_of(target.index), l.padding_of(value));
  } else {
    write(l, target, subscripts, value);
  }
}

void print(Lowering& l, const Stmt& statement) {
  std::vector<std::pair<std::string, Values>> parts(1);
  for (const Expr& item : statement.exprs) {
    if (item.kind == Expr::Kind::String) {
      for (const char c : item.text) parts.back().first.append(c == '%' ? 2 : 1, c);
      continue;
    }
    if (parts.back().second.size() == max_print_arguments) parts.emplace_back();
    parts.back().first += ir::is_float(item.element) ? "%f" : "%d";
    parts.back().second.push_back(evaluate_as(l, item, arithmetic_type(item.element), item.shape));
  }
  if (statement.flag) parts.back().first += '\n';
  for (const auto& [format, values] : parts) {
    if (!format.empty())
      l.b.op(Opcode::Print, {Type::token()}, {values}, {{ir::Attr::Message, format}});
  }
}

/// The next DATA value, as the f64 that holds every one exactly.
Value next_datum(Lowering& l, const Expr& target) {
  ir::Builder& b = l.b;
  const auto count = std::ssize(l.analysis.data);
  const Variables::Slot slot = l.variables.slot(Variables::Hidden::DataCursor);
  const Value cursor = l.variables.get(slot);
  l.variables.set(slot, b.add(cursor, b.integer(1)));
  b.at = target.at;
  const Value present = b.compare(ir::Predicate::Lt, cursor, b.integer(count), false);
  if (l.checks) {
    b.check(present,
            text("READ is out of data: the program's DATA has {}", count_of(count, "value")));
  }
  if (count == 0 || b.known(present) == 0) return b.number(0, F64);
  if (const auto index = b.known(cursor)) {
    const double value = l.analysis.data[*index]->number;
    return b.number(value, target.element == F32 ? F32 : F64);
  }
  const Value first = b.op(Opcode::GetGlobal, {Type::pointers(F64)}, {},
                           {{ir::Attr::Symbol, std::string(data_global)}})
                          .result();
  const Value pointer = b.offset(first, b.select(present, cursor, b.integer(0)));
  return b.op(Opcode::LoadPtr, {Type::tile(F64), Type::token()}, {{pointer}}).result();
}

void restore(Lowering& l, const Stmt& statement) {
  const std::size_t position =
      statement.lines.empty() ? 0 : l.analysis.data_before_line.at(statement.lines[0].number);
  l.variables.set(l.variables.slot(Variables::Hidden::DataCursor),
                  l.b.integer(static_cast<std::int64_t>(position)));
}

}  // namespace

void lower_statement(Lowering& l, const Stmt& statement) {
  const auto right_side = [&] { return evaluate(l, statement.exprs[1]); };
  switch (statement.kind) {
    case Kind::Let: assign(l, statement.exprs[0], right_side); break;
    case Kind::AtomicAdd: assign(l, statement.exprs[0], right_side, atomic_add); break;
    case Kind::Print: print(l, statement); break;
    case Kind::Restore: restore(l, statement); break;
    case Kind::Read:
      for (const Expr& target : statement.exprs) {
        assign(l, target, [&] { return next_datum(l, target); });
      }
      break;
    default: break;  // Declarations and comments.
  }
}

}  // namespace tilework::basic
