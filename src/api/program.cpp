#include "tilework/program.h"

#include "backends/cpu/pipeline.h"
#include "backends/cuda/gpu.h"
#include "backends/cuda/refusals.h"
#include "backends/cuda/tileiras.h"
#include "frontends/basic/basic.h"
#include "graph/printer.h"
#include "ir/printer.h"
#include "runtime/coreml/conversion.h"
#include "runtime/model/conversion.h"
#include "runtime/model/package.h"
#include "runtime/program_file.h"
#include "runtime/run.h"
#include "support/error.h"
#include "tilework/tilework.h"

namespace tilework {
namespace {

ir::Version parse_version(const std::string& written) {
  for (auto minor = static_cast<int>(ir::oldest_version);
       minor <= static_cast<int>(ir::newest_version); ++minor) {
    if (to_string(static_cast<ir::Version>(minor)) == written)
      return static_cast<ir::Version>(minor);
  }
  refuse("the bytecode version is '{}', but must be from {} to {}", printable(written),
         to_string(ir::oldest_version), to_string(ir::newest_version));
}

cuda::Target target_of(const CompileOptions& options) {
  cuda::Target target{
      options.gpu_arch ? gpu_arch_of(*options.gpu_arch) : cuda::detect_architecture(),
      options.num_ctas};
  if (options.bytecode_version) target.version = parse_version(*options.bytecode_version);
  return target;
}

}  // namespace

struct Program::Contents {
  template <typename Action>
  auto visit(const Action& action) const {
    return std::visit([&](const auto& each) { return action(*each); }, program);
  }

  const runtime::KernelProgram& kernel() const {
    if (program.index() != 0)
      refuse("a TOSA graph has many kernels, so compile it with compile_folder");
    return *std::get<0>(program);
  }

  const runtime::ModelProgram& model(std::string_view use) const {
    if (program.index() != 1) runtime::refuse_without_graph(use);
    return *std::get<1>(program);
  }

  runtime::AnyProgram program;
};

Program::Program(Contents contents)
    : contents_(std::make_shared<const Contents>(std::move(contents))) {}

Program Program::load(const std::filesystem::path& path, const TosaTarget& target) {
  return Program(Contents{runtime::load_program(path, target)});
}

Program Program::from_tosa(std::string bytes, std::string name, const TosaTarget& target) {
  return Program(Contents{runtime::load_tosa(std::move(bytes), std::move(name), false, target)});
}

Program Program::from_basic(std::string_view source, std::string name) {
  return Program(Contents{runtime::basic_program(source, std::move(name))});
}

Program Program::from_bytecode(std::string_view bytes, const std::string& name) {
  return Program(Contents{runtime::bytecode_program(bytes, name)});
}

bool Program::is_graph() const { return contents_->program.index() == 1; }
bool Program::is_bytecode() const { return !is_graph() && contents_->kernel().is_bytecode; }
bool Program::is_empty() const { return !is_graph() && contents_->kernel().is_empty; }

const std::vector<Diagnostic>& Program::warnings() const {
  static const std::vector<Diagnostic> none;
  return is_graph() ? none : contents_->kernel().warnings;
}

std::string Program::metadata(const CompileOptions& options) const {
  return contents_->visit([&](const auto& program) { return program.metadata(options); });
}

std::string Program::listing(const CompileOptions& options) const {
  if (!is_graph()) return ir_text(options);
  if (!options.assume_aligned.empty()) {
    refuse("{} does not change a graph; to see its kernels, add {}", option_name("assume_aligned"),
           option_name("ir"));
  }
  const runtime::Model& model = contents_->model("").model();
  return to_string(model.graph(), model.needs());
}

std::string Program::ir_text(const CompileOptions& options) const {
  return to_string(contents_->visit([&](const auto& program) { return program.module(options); }));
}

std::string Program::plan(const RunOptions& options) const {
  runtime::check_options(options);
  const cpu::Target& target = cpu::host_target(options.cpu_features);
  const ir::Module module =
      contents_->visit([&](const auto& program) { return program.jit_module(options); });
  return join(module.kernels, "\n", [&](const ir::Kernel& kernel) {
    return (is_graph() ? contents_->model("").uses_of(kernel.name, options) : "") +
           cpu::explain(cpu::analyse(module, kernel), target);
  });
}

std::string Program::bytecode(const CompileOptions& options) const {
  const ir::Module module = contents_->kernel().module(options);
  const cuda::Target target = target_of(options);
  std::string bytes = cuda::to_bytecode(module, target).bytes;
  if (options.gpu_arch) cuda::require_compilable(module, target.architecture);
  return bytes;
}

std::string Program::cubin(const CompileOptions& options) const {
  return cuda::compile_cubin(contents_->kernel().module(options), target_of(options),
                             options.interrupt);
}

std::vector<std::filesystem::path> Program::compile_folder(const std::filesystem::path& folder,
                                                           CodeFormat format,
                                                           const CompileOptions& options) const {
  const runtime::ModelProgram& program = contents_->model("compiling to a folder");
  const cuda::Target target = target_of(options);
  return write_package(program.model(), program.lowered(options), folder, format, target,
                       options.interrupt);
}

TosaPorts Program::to_tosa(const std::filesystem::path& path) const {
  const runtime::Model& model = contents_->model("writing TOSA").model();
  if (model.scales_fault()) throw Error(*model.scales_fault());
  return runtime::save_tosa(model.graph(), path);
}

CoreMlReport Program::to_coreml(const std::filesystem::path& path,
                                const CoreMlOptions& options) const {
  return convert_to_coreml(contents_->model("compiling for Core ML"), path, options);
}

const std::string& Program::input_name(std::size_t position) const {
  return input_at(contents_->model("giving inputs in order").model(), position);
}

std::vector<std::string> Program::output_names() const {
  const graph::Graph& graph = contents_->model("the order of outputs").model().graph();
  std::vector<std::string> names;
  for (const graph::TensorId id : graph.main().outputs) {
    if (std::ranges::count(names, graph.tensors[id].name) == 0)
      names.push_back(graph.tensors[id].name);
  }
  return names;
}

Arrays Program::read_inputs(std::span<const std::string> arguments, const WarningHandler& warn,
                            const std::optional<std::string>& kernel) const {
  return is_graph() ? read_graph_inputs(contents_->model("").model(), arguments, warn)
                    : contents_->kernel().read_inputs(arguments, warn, kernel);
}

RunResult Program::run(Arrays inputs, const RunOptions& options) const {
  runtime::check_options(options);
  runtime::check_gpu_arrays(inputs, options);
  if (!is_graph()) runtime::refuse_graph_options(options.graph);
  return contents_->visit([&](const auto& each) { return each.run(std::move(inputs), options); });
}

bool is_coreml_path(const std::filesystem::path& path) {
  return runtime::coreml_form_of(path).has_value();
}

std::string dump_basic(const std::filesystem::path& path, BasicStage stage) {
  const auto source = runtime::read_basic_source(path);
  if (stage == BasicStage::Tokens) return basic::dump_tokens(*source);
  return stage == BasicStage::Syntax ? basic::dump_ast(*source)
                                     : basic::dump_analysis(basic::read(source));
}

}  // namespace tilework
