// The module tilework._core, and its free functions.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "bindings.h"
#include "cli/command_line.h"
#include "cli/package.h"
#include "running.h"
#include "support/files.h"
#include "support/options.h"
#include "tilework/tilework.h"

namespace tilework::python {
namespace {

std::vector<Finding> findings_of(const nb::callable& survey) {
  const WithGil acquire;
  std::vector<Finding> findings;
  for (const nb::handle each : survey()) {
    const auto field = [&](const char* name) {
      // It may hold a path, which need not be UTF-8.
      return std::string(
          nb::bytes(nb::module_::import_("os").attr("fsencode")(each.attr(name))).c_str());
    };
    findings.push_back({field("subject"), nb::cast<bool>(each.attr("found")), field("detail"),
                        field("needed_for"), field("remedy")});
  }
  return findings;
}

/// The exit status, or else the arguments for `convert`.
nb::object run_command(const std::vector<nb::bytes>& arguments, const nb::callable& survey) {
  std::vector<const char*> pointers(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index)
    pointers[index] = arguments[index].c_str();
  std::optional<cli::Conversion> asked;
  const cli::Package package{.convert = [&](const cli::Conversion& given) { asked = given; },
                             .survey = [&] { return findings_of(survey); }};
  int status = 0;
  {
    const WithoutGil release;
    status = cli::run_command_line(static_cast<int>(pointers.size()), pointers.data(), &package);
  }
  if (!asked || status != 0) return nb::int_(status);
  const nb::dict options;
  options["batch"] = asked->target.batch;
  options["match"] = asked->target.match;
  options["signature"] = asked->target.signature;
  options["int8"] = asked->int8;
  options["min_cosine"] = asked->min_cosine;
  options["integers_only"] = asked->integers_only;
  if (!asked->calibration.empty()) options["calibration"] = asked->calibration;
  return nb::make_tuple(asked->model, asked->output, options);
}

/// All are whole before the first takes its name.
void write_files(const std::vector<std::pair<std::filesystem::path, nb::bytes>>& files) {
  std::deque<PendingFile> pending;
  for (const auto& [path, content] : files)
    pending.emplace_back(path).write(std::string_view(content.c_str(), content.size()));
  for (PendingFile& file : pending) file.commit();
}

void bind(nb::module_& module) {
  // Kernels are module globals in users' code, and those often outlive the interpreter.
  nb::set_leak_warnings(false);
  register_errors();
  note_main_thread();
  bind_program(module);
  bind_graph(module);
  bind_launcher(module);
  bind_triton(module);
  bind_checking(module);
  bind_binaries(module);
  bind_stand_in(module);
  module.attr("VERSION") = to_str(version());
  module.def("detect_gpu_arch", &detect_gpu_arch, nb::call_guard<WithoutGil>());
  module.def("gpu_arch_of", [](const std::string& name) { return gpu_arch_of(name); });
  module.def("option_name", [](const std::string& id) { return option_name(id); });
  module.def("run_command", &run_command);
  module.def("write_files", &write_files);
}

}  // namespace
}  // namespace tilework::python

NB_MODULE(_core, module) { tilework::python::bind(module); }
