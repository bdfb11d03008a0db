// tilework::Program, with arrays going in and out uncopied.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "host_array.h"
#include "running.h"
#include "support/error.h"

namespace tilework::python {
namespace {

Array to_array(nb::handle value) {
  if (PyFloat_Check(value.ptr())) return Array::real(PyFloat_AS_DOUBLE(value.ptr()));
  if (PyLong_Check(value.ptr())) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow != 0) throw BadArgument{Refusal::Overflow, "does not fit in int64"};
    return Array::integer(number);
  }
  const auto host = std::make_shared<HostArray>(value);
  Shape shape(host->shape().begin(), host->shape().end());
  if (host->dense()) return {host->type(), std::move(shape), {host, host->first()}};
  return Array::gather(host->type(), std::move(shape),
                       {host->strides().begin(), host->strides().end()}, host->first());
}

/// A type that NumPy lacks comes from ml_dtypes if there is one. Otherwise it widens to float32.
nb::object to_numpy(Array array, nb::handle ml_dtypes) {
  if (!is_numpy_type(array.type()) && ml_dtypes.is_none()) array = array.converted(DType::F32);
  const DType type = array.type();
  const DType stored = is_numpy_type(type) ? type : size_of(type) == 1 ? DType::U8 : DType::U16;
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  std::byte* first = array.bytes().data();
  const nb::capsule owner(new Array(std::move(array)),
                          [](void* held) noexcept { delete static_cast<Array*>(held); });
  nb::object result =
      nb::ndarray<nb::numpy>(first, shape.size(), shape.data(), owner, nullptr, dlpack_type(stored))
          .cast();
  if (stored == type) return result;
  return result.attr("view")(nb::getattr(ml_dtypes, to_str(name_of(type))));
}

nb::list to_list(const std::vector<Diagnostic>& diagnostics) {
  nb::list lines;
  for (const Diagnostic& diagnostic : diagnostics) lines.append(to_str(to_string(diagnostic)));
  return lines;
}

nb::tuple run(const Program& program, const nb::dict& given, nb::handle grid, Device device,
              std::optional<int> threads, std::optional<std::string> kernel,
              std::optional<std::int64_t> max_steps, nb::handle ml_dtypes) {
  // Holding these makes the run copy any that it writes, and frees them under the GIL.
  Arrays inputs;
  for (const auto [key, value] : given) {
    const std::string name = nb::str(key).c_str();
    try {
      inputs.emplace(name, to_array(value));
    } catch (BadArgument& error) {
      error.message = text("input {} {}", name, error.message);
      throw;
    }
  }
  std::vector<Diagnostic> warnings;
  RunOptions options = {.device = device,
                        .kernel = std::move(kernel),
                        .max_steps = max_steps,
                        .threads = threads,
                        .warn = [&](const Diagnostic& warning) { warnings.push_back(warning); }};
  if (!grid.is_none()) options.grid = read_grid(grid);
  RunResult result;
  run_detached(options, [&] { result = program.run(inputs, options); });
  nb::dict outputs;
  for (auto& [name, array] : result.outputs) {
    // An output that nothing wrote may still be the caller's own input.
    if (array.shared()) array = array.clone();
    outputs[to_str(name)] = to_numpy(std::move(array), ml_dtypes);
  }
  return nb::make_tuple(outputs, to_list(warnings));
}

template <std::string (Program::*Make)(const CompileOptions&) const>
nb::bytes compile(const Program& program, std::optional<std::string> gpu_arch,
                  std::optional<int> num_ctas, std::optional<std::string> bytecode_version,
                  bool checks, std::vector<std::string> assume_aligned) {
  std::string made;
  {
    const nb::gil_scoped_release release;
    made = (program.*Make)({std::move(gpu_arch), num_ctas, std::move(bytecode_version), checks,
                            std::move(assume_aligned)});
  }
  return nb::bytes(made.data(), made.size());
}

}  // namespace

void bind_program(nb::module_& module) {
  nb::enum_<Device>(module, "Device")
      .value("CPU", Device::Cpu)
      .value("CHECKER", Device::Checker)
      .value("CUDA", Device::Cuda);
  nb::class_<Program> program(module, "Program");
  const auto def_compile = [&](const char* name, auto function) {
    program.def(name, function, nb::arg("gpu_arch") = nb::none(), nb::arg("num_ctas") = nb::none(),
                nb::arg("bytecode_version") = nb::none(), nb::arg("checks") = false,
                nb::arg("assume_aligned") = nb::tuple());
  };
  def_compile("ir_text", &compile<&Program::ir_text>);
  def_compile("bytecode", &compile<&Program::bytecode>);
  def_compile("cubin", &compile<&Program::cubin>);
  program.def_static("load", &Program::load, nb::call_guard<nb::gil_scoped_release>())
      .def_static("from_basic", &Program::from_basic)
      .def_static("from_bytecode",
                  [](const nb::bytes& code, const std::string& name) {
                    return Program::from_bytecode({code.c_str(), code.size()}, name);
                  })
      .def("warnings", [](const Program& self) { return to_list(self.warnings()); })
      .def("metadata", &Program::metadata)
      .def("run", &run, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none());
}

}  // namespace tilework::python
