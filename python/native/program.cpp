// tilework::Program, with arrays going in and out uncopied.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gpu_array.h"
#include "host_array.h"
#include "running.h"
#include "support/error.h"
#include "support/unicode.h"

namespace tilework::python {
namespace {

/// What tilework._gpu_arrays makes of an input that is in GPU memory.
struct GpuArray {
  nb::object source;
  nb::object exported;
};

/// The inputs of a run that are in GPU memory.
struct Borrowed {
  std::vector<std::pair<const GpuArray*, Array>> arrays;
  nb::list owners;

  /// The caller's object that an output was written to.
  nb::object source_of(const Array& output) const {
    for (const auto& [given, array] : arrays) {
      if (array.gpu() == output.gpu()) return given->source;
    }
    internal_error("an output is in GPU memory that was not given");
  }
};

Array to_array(nb::handle value, Borrowed& borrowed) {
  if (nb::isinstance<GpuArray>(value)) {
    const auto* given = nb::inst_ptr<GpuArray>(value);
    return borrowed.arrays.emplace_back(given, gpu_array(given->exported, borrowed.owners)).second;
  }
  if (PyFloat_Check(value.ptr())) return Array::real(PyFloat_AsDouble(value.ptr()));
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

/// Holding the result makes a run copy any array that it writes, and frees them under the GIL.
Arrays to_arrays(const Program& program, const nb::list& ordered, const nb::dict& named,
                 std::string_view noun, Borrowed& borrowed) {
  Arrays arrays;
  const auto add = [&](const std::string& name, nb::handle value) {
    try {
      if (!arrays.emplace(name, to_array(value, borrowed)).second)
        throw BadArgument{Refusal::Type, "is given more than once"};
    } catch (BadArgument& error) {
      error.message = text("{} {} {}", noun, escaped(name), error.message);
      throw;
    }
  };
  for (std::size_t i = 0; i < ordered.size(); ++i) add(program.input_name(i), ordered[i]);
  for (const auto [key, value] : named) add(nb::cast<std::string>(nb::str(key)), value);
  return arrays;
}

/// The fields of tilework.Outputs.
nb::dict describe_graph(GraphReport& graph, nb::handle ml_dtypes) {
  nb::dict variables;
  for (auto& [name, array] : graph.variables)
    variables[to_str(name)] = to_numpy(std::move(array), ml_dtypes);
  nb::dict tensors;
  for (NamedTensor& each : graph.tensors)
    tensors[to_str(each.name)] = to_numpy(std::move(each.value), ml_dtypes);
  const auto strings = [](const std::vector<std::string>& lines) {
    nb::list all;
    for (const std::string& line : lines) all.append(to_str(line));
    return all;
  };
  nb::list profile;
  for (const ProfileEntry& entry : graph.profile)
    profile.append(nb::make_tuple(strings(entry.operators), entry.launches, entry.seconds));
  nb::dict fields;
  fields["variables"] = variables;
  fields["tensors"] = tensors;
  fields["notes"] = strings(graph.notes);
  fields["profile"] = profile;
  if (const std::optional<Comparison>& found = graph.comparison) {
    fields["comparison"] =
        nb::make_tuple(found->compared, found->partial, found->missing, found->differing,
                       to_str(found->first_tensor), to_str(found->difference));
  }
  return fields;
}

nb::tuple run(const Program& program, const nb::list& ordered, const nb::dict& named,
              const nb::dict& variables, nb::handle grid, RunOptions options,
              nb::handle ml_dtypes) {
  Borrowed borrowed;
  const Arrays inputs = to_arrays(program, ordered, named, "input", borrowed);
  options.graph.variables = to_arrays(program, nb::list(), variables, "variable", borrowed);
  std::vector<Diagnostic> warnings;
  options.warn = [&](const Diagnostic& warning) { warnings.push_back(warning); };
  if (!grid.is_none()) options.grid = read_grid(grid);
  RunResult result;
  run_detached(options, [&] { result = program.run(inputs, options); });
  nb::dict outputs;
  const auto add = [&](const std::string& name, Array array) {
    outputs[to_str(name)] =
        array.gpu() != nullptr ? borrowed.source_of(array) : to_numpy(std::move(array), ml_dtypes);
  };
  if (result.graph) {
    for (const std::string& name : program.output_names())
      add(name, std::move(result.outputs.at(name)));
  } else {
    for (auto& [name, array] : result.outputs) {
      // An output that nothing wrote may still be the caller's own input.
      if (array.shared() && array.gpu() == nullptr) array = array.clone();
      add(name, std::move(array));
    }
  }
  return nb::make_tuple(outputs, to_list(warnings), result.launch_seconds,
                        result.graph ? describe_graph(*result.graph, ml_dtypes) : nb::dict());
}

void make_options(RunOptions* options, Device device, bool checks,
                  std::optional<std::string> kernel, std::optional<std::int64_t> max_steps,
                  std::optional<int> threads, std::optional<std::string> cpu_features, int repeat,
                  bool random, bool dequantize, bool tensors, bool profile,
                  std::optional<std::filesystem::path> dump,
                  std::optional<std::filesystem::path> compare, std::optional<double> tolerance,
                  std::uintptr_t stream) {
  new (options) RunOptions{
      .device = device,
      .checks = checks,
      .kernel = std::move(kernel),
      .max_steps = max_steps,
      .threads = threads,
      .cpu_features = std::move(cpu_features),
      .repeat = repeat,
      .random = random,
      .graph = {{}, dequantize, tensors, profile, std::move(dump), std::move(compare), tolerance},
      .stream = stream};
}

std::vector<std::filesystem::path> compile_folder(const Program& program,
                                                  const std::filesystem::path& folder, bool cubin,
                                                  std::optional<std::string> gpu_arch,
                                                  std::optional<int> num_ctas,
                                                  std::optional<std::string> bytecode_version,
                                                  bool checks,
                                                  std::vector<std::string> assume_aligned) {
  const Detached detached;
  return program.compile_folder(folder, cubin ? CodeFormat::Cubin : CodeFormat::Bytecode,
                                {std::move(gpu_arch), num_ctas, std::move(bytecode_version), checks,
                                 std::move(assume_aligned), detached.interrupt()});
}

/// The metadata and the warnings.
nb::tuple to_coreml(const Program& program, const std::filesystem::path& path,
                    const nb::list& ordered, const nb::dict& named, const nb::dict& given) {
  Borrowed borrowed;
  CoreMlOptions options{.samples = to_arrays(program, ordered, named, "the sample", borrowed)};
  const auto take = [&](const char* name, auto& into) {
    if (!nb::try_cast(given[name], into)) throw nb::type_error(name);
  };
  take("min_macos", options.min_macos);
  take("exact", options.exact);
  take("strict", options.strict);
  take("test_kit", options.test_kit);
  take("precision", options.precision);
  take("max_error", options.max_error);
  take("float_ports", options.float_ports);
  take("image", options.image);
  take("image_scale", options.image_scale);
  take("image_bias", options.image_bias);
  take("labels", options.labels);
  take("batch_sizes", options.batch_sizes);
  take("description", options.description);
  take("author", options.author);
  take("license", options.license);
  take("model_version", options.model_version);
  CoreMlReport made;
  {
    const Detached detached;
    options.interrupt = detached.interrupt();
    made = program.to_coreml(path, options);
  }
  nb::list warnings = to_list(made.range_warnings);
  warnings.extend(to_list(made.other_warnings));
  return nb::make_tuple(to_str(made.metadata), warnings);
}

nb::str plan(const Program& program, bool checks, std::optional<std::string> kernel,
             std::optional<std::string> cpu_features) {
  RunOptions options{
      .checks = checks, .kernel = std::move(kernel), .cpu_features = std::move(cpu_features)};
  std::string made;
  run_detached(options, [&] { made = program.plan(options); });
  return to_str(made);
}

template <std::string (Program::*Make)(const CompileOptions&) const>
nb::bytes compile(const Program& program, std::optional<std::string> gpu_arch,
                  std::optional<int> num_ctas, std::optional<std::string> bytecode_version,
                  bool checks, std::vector<std::string> assume_aligned) {
  std::string made;
  {
    const Detached detached;
    made = (program.*Make)({std::move(gpu_arch), num_ctas, std::move(bytecode_version), checks,
                            std::move(assume_aligned), detached.interrupt()});
  }
  return nb::bytes(made.data(), made.size());
}

}  // namespace

void bind_program(nb::module_& module) {
  nb::enum_<Device>(module, "Device")
      .value("CPU", Device::Cpu)
      .value("CHECKER", Device::Checker)
      .value("CUDA", Device::Cuda);
  nb::class_<RunOptions>(module, "RunOptions")
      .def("__init__", &make_options, nb::arg("device"), nb::arg("checks"),
           nb::arg("kernel").none(), nb::arg("max_steps").none(), nb::arg("threads").none(),
           nb::arg("cpu_features").none(), nb::arg("repeat"), nb::arg("random"),
           nb::arg("dequantize"), nb::arg("tensors"), nb::arg("profile"), nb::arg("dump").none(),
           nb::arg("compare").none(), nb::arg("tolerance").none(), nb::arg("stream"));
  nb::class_<GpuArray>(module, "GpuArray").def(nb::init<nb::object, nb::object>());
  nb::class_<Program> program(module, "Program");
  const auto def_compile = [&](const char* name, auto function, auto... first) {
    program.def(name, function, first..., nb::arg("gpu_arch") = nb::none(),
                nb::arg("num_ctas") = nb::none(), nb::arg("bytecode_version") = nb::none(),
                nb::arg("checks") = true, nb::arg("assume_aligned") = nb::tuple());
  };
  def_compile("metadata", &compile<&Program::metadata>);
  def_compile("listing", &compile<&Program::listing>);
  def_compile("ir_text", &compile<&Program::ir_text>);
  def_compile("bytecode", &compile<&Program::bytecode>);
  def_compile("cubin", &compile<&Program::cubin>);
  def_compile("compile_folder", &compile_folder, nb::arg("folder"), nb::arg("cubin"));
  program
      .def_static(
          "load",
          [](const std::filesystem::path& path, std::optional<std::string> level,
             std::vector<std::string> features, std::optional<std::string> match,
             std::optional<std::string> signature, std::optional<int> batch) {
            const WithoutGil release;
            return Program::load(path, {std::move(level), std::move(features), std::move(match),
                                        std::move(signature), batch});
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(),
          nb::arg().none())
      .def("to_tosa", &Program::to_tosa, nb::call_guard<WithoutGil>())
      .def_static("from_basic", &Program::from_basic)
      .def_static("from_bytecode",
                  [](const nb::bytes& code, const std::string& name) {
                    return Program::from_bytecode({code.c_str(), code.size()}, name);
                  })
      .def_static(
          "from_tosa",
          [](const nb::bytes& graph, std::string name, std::optional<std::string> level,
             std::vector<std::string> features) {
            std::string bytes(graph.c_str(), graph.size());
            const WithoutGil release;
            return Program::from_tosa(std::move(bytes), std::move(name),
                                      {std::move(level), std::move(features)});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("to_coreml", &to_coreml)
      .def("plan", &plan, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("warnings", [](const Program& self) { return to_list(self.warnings()); })
      .def("run", &run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg().none());
}

}  // namespace tilework::python
