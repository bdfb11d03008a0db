#include "arguments.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "checking.h"
#include "support/error.h"

namespace tilework::python {
namespace {

constexpr int max_depth = 64;
constexpr std::size_t usual_arguments = 16;

enum class ConstantKind : std::uint8_t { Signed, Unsigned, Float, Identity };

template <typename Enum>
std::int64_t word(Enum value) {
  return static_cast<std::int64_t>(value);
}

std::int64_t identity(nb::handle object) { return reinterpret_cast<std::intptr_t>(object.ptr()); }

bool is_dataclass(nb::handle value) {
  static PyObject* const fields = PyUnicode_InternFromString("__dataclass_fields__");
  // Asking a type for what it lacks is slow in Python 3.11, so numbers and arrays are passed over.
  return PyType_HasFeature(Py_TYPE(value.ptr()), Py_TPFLAGS_HEAPTYPE) != 0 &&
         PyObject_HasAttr(value.type().ptr(), fields) != 0;
}

/// Puts the name of the argument before the message of any refusal.
template <typename Path, typename Work>
void naming(const Path& path, const Work& work) {
  try {
    work();
  } catch (BadArgument& error) {
    error.message = text("argument `{}` {}", path.text(), error.message);
    throw;
  }
}

template <typename Path>
[[noreturn]] void refuse(const Path& path, std::string_view message) {
  throw BadArgument{Refusal::Type, text("argument `{}` {}", path.text(), message)};
}

}  // namespace

std::string Arguments::Path::text() const {
  if (parent == nullptr) return std::string(name);
  return parent->text() + (name.empty() ? tilework::text("[{}]", index) : "." + std::string(name));
}

Arguments::Arguments(const Parameters& parameters, nb::handle values, bool unit_extents,
                     bool is_checked)
    : unit_extents_(unit_extents), is_checked_(is_checked) {
  if (!PyTuple_Check(values.ptr())) {
    throw BadArgument{Refusal::Type,
                      text("a kernel's arguments must be a tuple, not a {}", class_of(values))};
  }
  const std::size_t count = PyTuple_Size(values.ptr());
  if (count != parameters.size()) {
    throw BadArgument{Refusal::Type, text("the kernel takes {}, but was given {}",
                                          count_of(parameters.size(), "argument"), count)};
  }
  key.reserve(8 * usual_arguments);
  words.reserve(4 * usual_arguments);
  regions.reserve(usual_arguments);
  spans_.reserve(usual_arguments);
  for (std::size_t index = 0; index < count; ++index) {
    const auto& [name, annotation] = parameters[index];
    add(PyTuple_GetItem(values.ptr(), index), annotation, {.name = name}, 0);
  }
}

void Arguments::add(nb::handle value, const Annotation& annotation, const Path& path, int depth) {
  if (depth > max_depth) refuse(path, text("is nested more than {} deep", max_depth));
  if (PyTuple_Check(value.ptr())) {
    add_tuple(value, annotation, path, depth);
  } else if (annotation.form != Annotation::Form::Any) {
    refuse(path, text("is a {}, but is annotated as a tuple", class_of(value)));
  } else if (is_dataclass(value)) {
    add_dataclass(value, annotation, path, depth);
  } else if (PyList_Check(value.ptr()) && !annotation.constant) {
    add_list(value, annotation.array, path);
  } else {
    naming(path, [&] {
      if (annotation.constant) {
        add_constant(value);
      } else if (!add_scalar(value, annotation.wide_scalar)) {
        add_array(value, annotation.array, path, add_tag_and_group(Tag::Array), words);
      }
    });
  }
}

void Arguments::add_tuple(nb::handle value, const Annotation& annotation, const Path& path,
                          int depth) {
  using Form = Annotation::Form;
  if (!PyTuple_CheckExact(value.ptr()))
    refuse(path, text("is a {}, but cuTile takes no subclass of tuple", class_of(value)));
  const std::size_t length = PyTuple_Size(value.ptr());
  if (annotation.form == Form::Items && length != annotation.items.size()) {
    refuse(path, text("has {}, but its annotation has {}", count_of(length, "member"),
                      annotation.items.size()));
  }
  key.insert(key.end(), {word(Tag::Tuple), word(length)});
  for (std::size_t index = 0; index < length; ++index) {
    const Annotation& member = annotation.form == Form::Any
                                   ? annotation
                                   : annotation.items[annotation.form == Form::Each ? 0 : index];
    add(PyTuple_GetItem(value.ptr(), index), member, {.parent = &path, .index = index}, depth + 1);
  }
}

void Arguments::add_dataclass(nb::handle value, const Annotation& annotation, const Path& path,
                              int depth) {
  const nb::object fields = nb::module_::import_("dataclasses").attr("fields")(value);
  key.insert(key.end(), {word(Tag::Dataclass), identity(value.type()), word(nb::len(fields))});
  objects.push_back(nb::borrow(value.type()));
  for (const nb::handle field : fields) {
    const nb::str name(field.attr("name"));
    add(nb::getattr(value, name), annotation, {.parent = &path, .name = name.c_str()}, depth + 1);
  }
}

void Arguments::add_constant(nb::handle value) {
  nb::object kept = nb::borrow(value);
  std::pair<ConstantKind, std::int64_t> bits;
  if (PyLong_Check(value.ptr()) && !PyBool_Check(value.ptr())) {
    int overflow = 0;
    bits = {ConstantKind::Signed, PyLong_AsLongLongAndOverflow(value.ptr(), &overflow)};
    if (overflow != 0) bits = {ConstantKind::Unsigned, PyLong_AsUnsignedLongLong(value.ptr())};
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      throw BadArgument{Refusal::Overflow, "does not fit in 64 bits"};
    }
  } else if (PyFloat_Check(value.ptr())) {
    bits = {ConstantKind::Float, std::bit_cast<std::int64_t>(PyFloat_AsDouble(value.ptr()))};
  } else {
    if (PyUnicode_CheckExact(value.ptr())) {
      PyObject* string = kept.release().ptr();
      PyUnicode_InternInPlace(&string);
      kept = nb::steal(string);
    }
    bits = {ConstantKind::Identity, identity(kept)};
  }
  key.insert(key.end(), {word(Tag::Constant), word(bits.first), bits.second});
  objects.push_back(std::move(kept));
}

bool Arguments::add_scalar(nb::handle value, bool wide) {
  if (PyBool_Check(value.ptr())) {
    key.push_back(word(Tag::Bool));
    words.push_back(value.ptr() == Py_True ? 1 : 0);
  } else if (PyLong_Check(value.ptr())) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow != 0) throw BadArgument{Refusal::Overflow, "does not fit in int64"};
    if (!wide && !std::in_range<std::int32_t>(number)) {
      throw BadArgument{Refusal::Overflow,
                        text("is {}, which needs the annotation ct.ScalarInt64", number)};
    }
    key.push_back(word(wide ? Tag::Int64 : Tag::Int32));
    words.push_back(number);
  } else if (PyFloat_Check(value.ptr())) {
    key.push_back(word(Tag::Float32));
    words.push_back(
        std::bit_cast<std::uint32_t>(static_cast<float>(PyFloat_AsDouble(value.ptr()))));
  } else {
    return false;
  }
  return true;
}

void Arguments::add_list(nb::handle value, const ArrayRules& rules, const Path& path) {
  // Exporting an array runs Python code, during which the list itself could change.
  const nb::tuple members(value);
  if (members.empty()) refuse(path, "is an empty list, whose element type cannot be known");
  const std::size_t group_slot = add_tag_and_group(Tag::List);
  std::pmr::vector<std::uint64_t>& table = tables_.emplace_back();
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Path member = {.parent = &path, .index = index};
    const std::size_t end = key.size();
    naming(member, [&] {
      add_array(members[index], rules, member, group_slot, table);
      if (index == 0) return;
      const std::span facts(key);
      merge_facts(facts.first(end).subspan(group_slot + 1), facts.subspan(end), rules);
      key.resize(end);
    });
  }
  regions.push_back({.first = reinterpret_cast<std::byte*>(table.data()),
                     .size = table.size() * sizeof(std::uint64_t),
                     .argument = words.size(),
                     .writable = false,
                     .name = name_for(path)});
  if (is_checked_) sources.emplace_back();
  words.insert(words.end(), {reinterpret_cast<std::uintptr_t>(table.data()), members.size()});
}

void Arguments::add_array(nb::handle value, const ArrayRules& rules, const Path& path,
                          std::size_t group_slot, std::pmr::vector<std::uint64_t>& target) {
  const HostArray& array = arrays_.emplace_back(
      value, &memory_, is_checked_ ? made_up_address(regions.size()) : nullptr);
  require_indexable(array, rules);
  append_facts(array, rules, unit_extents_, key);
  const auto address = reinterpret_cast<std::uintptr_t>(array.first());
  const std::size_t size = array.reach();
  regions.push_back({.first = array.first(),
                     .size = size,
                     .argument = &target == &words ? std::optional(words.size()) : std::nullopt,
                     .writable = array.writable(),
                     .name = name_for(path),
                     .element_size = size_of(array.type()),
                     .shape = array.shape(),
                     .strides = array.strides(),
                     .has_memory = array.has_memory()});
  if (is_checked_) sources.push_back(nb::borrow(value));
  if (size > 0) spans_.push_back({address, address + size, group_slot});
  target.push_back(address);
  target.insert(target.end(), array.shape().begin(), array.shape().end());
  target.insert(target.end(), array.strides().begin(), array.strides().end());
}

std::size_t Arguments::add_tag_and_group(Tag tag) {
  key.insert(key.end(), {word(tag), 0});
  return key.size() - 1;
}

std::string_view Arguments::name_for(const Path& path) {
  return path.parent == nullptr ? path.name : names_.emplace_back(path.text());
}

void Arguments::group_aliases() {
  std::ranges::sort(spans_, {}, &Span::first);
  // A group is named by its lowest slot, so that the key does not depend on the addresses' order.
  const auto group_of = [&](std::size_t slot) { return key[slot] != 0 ? key[slot] : word(slot); };
  const Span* furthest = nullptr;
  for (const Span& span : spans_) {
    if (furthest != nullptr && span.first < furthest->end &&
        span.group_slot != furthest->group_slot) {
      const std::int64_t one = group_of(span.group_slot);
      const std::int64_t other = group_of(furthest->group_slot);
      for (const Span& member : spans_) {
        const std::int64_t group = group_of(member.group_slot);
        if (group == one || group == other) key[member.group_slot] = std::min(one, other);
      }
    }
    if (furthest == nullptr || span.end > furthest->end) furthest = &span;
  }
}

}  // namespace tilework::python
