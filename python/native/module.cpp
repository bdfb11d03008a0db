// The module tilework._core, and its free functions.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "cli/command_line.h"
#include "running.h"
#include "tilework/tilework.h"

namespace tilework::python {
namespace {

/// The report as JSON, and the errors that it also holds.
nb::tuple inspect_files(const std::vector<std::filesystem::path>& paths, bool kernels, bool hash,
                        std::vector<std::string> targets, inspect::Text name) {
  inspect::Options options = {.kernels = kernels,
                              .hash = hash,
                              .filter = {.targets = std::move(targets), .name = std::move(name)}};
  const inspect::Presentation presentation = {
      .view = kernels ? inspect::View::Kernels : inspect::View::Objects,
      .format = inspect::Format::Json};
  std::string json;
  inspect::Outcome outcome;
  {
    const Detached detached;
    options.interrupt = detached.interrupt();
    outcome = inspect::write_report(paths, options, presentation,
                                    [&](std::string_view piece) { json += piece; });
  }
  nb::list errors;
  for (const Diagnostic& diagnostic : outcome.diagnostics) {
    if (diagnostic.severity == Severity::Error) errors.append(to_str(to_string(diagnostic)));
  }
  return nb::make_tuple(nb::bytes(json.data(), json.size()), errors);
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> pointers(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index)
    pointers[index] = arguments[index].c_str();
  const nb::gil_scoped_release release;
  return cli::run_command_line(static_cast<int>(pointers.size()), pointers.data());
}

void bind(nb::module_& module) {
  // Kernels are module globals in users' code, and those often outlive the interpreter.
  nb::set_leak_warnings(false);
  register_errors();
  note_main_thread();
  bind_program(module);
  bind_launcher(module);
  module.attr("VERSION") = to_str(version());
  module.def("detect_gpu_arch", &detect_gpu_arch, nb::call_guard<nb::gil_scoped_release>());
  module.def("inspect", &inspect_files, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.def("run_command", &run_command);
}

}  // namespace
}  // namespace tilework::python

NB_MODULE(_core, module) { tilework::python::bind(module); }
