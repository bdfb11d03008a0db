#include "errors.h"

#include <algorithm>
#include <array>

#include "cli/command_line.h"
#include "support/error.h"

namespace tilework::python {
namespace {

nb::object error_class(const char* name) {
  return nb::module_::import_("tilework._errors").attr(name);
}

void set_error(const nb::object& exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void raise_error(const Error& error) {
  constexpr std::array kinds = {"input", "usage", "unavailable", "interrupted"};
  // What a signal handler raises comes first. Ctrl-C may have ended tileiras before it had run.
  if (PyErr_Occurred() != nullptr ||
      (error.kind() == ErrorKind::Interrupted && PyErr_CheckSignals() != 0))
    return;
  nb::list diagnostics;
  for (const Diagnostic& item : error.diagnostics()) diagnostics.append(to_python(item));
  set_error(error_class("Error")(to_str(error.what()), kinds.at(static_cast<int>(error.kind())),
                                 diagnostics));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  constexpr std::array classes = {"ArgumentTypeError", "ArgumentValueError",
                                  "ArgumentOverflowError"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_error(error);
  } catch (const BadArgument& error) {
    set_error(error_class(classes.at(static_cast<int>(error.refusal)))(to_str(error.message)));
  }
}

std::string as_keyword(std::string_view id, std::string_view value) {
  // These have no keyword.
  constexpr std::array only_flags{"json", "skip", "id", "fields", "functions"};
  if (std::ranges::count(only_flags, id) > 0) return "the command's " + cli::as_flag(id, value);
  if (id == "ir") return "ir_text()";
  if (id == "kind") id = "kinds";
  if (value.empty()) return text("`{}`", id);
  return value == "false" ? text("{}=False", id) : text("{}='{}'", id, value);
}

}  // namespace

void register_errors() {
  nb::register_exception_translator(translate);
  spell_options(as_keyword);
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object to_python(const Diagnostic& diagnostic) {
  constexpr std::array severities = {"error", "warning", "note"};
  return error_class("Diagnostic")(severities.at(static_cast<int>(diagnostic.severity)),
                                   to_str(diagnostic.message), to_str(diagnostic.file),
                                   diagnostic.line, diagnostic.column);
}

std::string class_of(nb::handle object) {
  const nb::str name(object.type().attr("__name__"));
  const nb::str module(nb::getattr(object.type(), "__module__", nb::str("builtins")));
  return std::string_view(module.c_str()) == "numpy" ? std::string("numpy.") + name.c_str()
                                                     : name.c_str();
}

}  // namespace tilework::python
