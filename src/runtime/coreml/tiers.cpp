#include "runtime/coreml/tiers.h"

#include <set>

#include <algorithm>
#include "backends/coreml/format/interface.h"
#include "backends/coreml/format/names.h"
#include "backends/coreml/native/native.h"
#include "backends/coreml/refusals.h"
#include "graph/passes/dequantize.h"
#include "runtime/coreml/accuracy.h"
#include "runtime/coreml/sample.h"

namespace tilework::runtime {
namespace {

using coreml::Function;
using coreml::Operation;

coreml::Translation translate(const graph::Graph& graph, const CoreMlOptions& options,
                              const coreml::Version& version, const graph::Runner& run) {
  const graph::Block& main = graph.main();
  std::vector<std::string> names;
  if (!options.labels.empty()) names = {coreml::label_output, coreml::scores_output};
  for (const graph::TensorIds* ids : {&main.inputs, &main.outputs}) {
    for (const graph::TensorId id : *ids) names.push_back(graph.tensors[id].name);
  }
  names = coreml::legal_names(names);
  const auto first_output = names.end() - std::ssize(main.outputs);
  return coreml::translate(graph,
                           {.int8_boundary = version.has_int8_boundary && !options.image,
                            .exact = options.exact || options.precision == "exact",
                            .strict = options.strict,
                            .is_approximate = is_approximate(options),
                            .input_names = {first_output - std::ssize(main.inputs), first_output},
                            .output_names = {first_output, names.end()}},
                           run);
}

/// Returns their first values.
std::vector<Array> make_states(graph::Graph& graph, const coreml::Version& version) {
  std::vector<Array> initial;
  if (!graph.variables.empty() && !version.has_coreml8)
    fail_in_file(graph.file, text("variables need {} or 26", option_name("min_macos", "15")));
  for (const graph::Tensor& variable : graph::variables_to_ports(graph)) {
    const Array value = variable.value.value_or(Array(dtype_of(variable.element), variable.shape));
    if (!is_float(variable.element) &&
        (variable.quantization.size() != 1 || variable.element > graph::Element::Int16)) {
      fail_in_file(graph.file, text("the variable {} is {}, but Core ML's state is fp16",
                                    graph::quote(variable.name), name_of(variable.element)));
    }
    initial.push_back(is_float(variable.element) ? value.converted(DType::F32)
                                                 : dequantized(value, variable));
  }
  return initial;
}

std::vector<std::string> wide_layers(const Tier& tier) {
  std::vector<std::string> names;
  for (const Operation& operation : tier.function.operations) {
    // These give an fp32 port its type and its shape.
    const bool only_moves =
        operation.type == "cast" || operation.type == "reshape" || operation.type == "transpose";
    if (operation.element != DType::F32 || !operation.is_computed() || only_moves) continue;
    const std::string& origin = tier.origins.at(operation.origin);
    const std::string name = origin.substr(0, origin.find("/floats"));
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

void approximate(Tier& tier, const ModelProgram& source, const CoreMlOptions& options,
                 const coreml::Version& version, CoreMlReport& report) {
  Function& function = tier.function;
  const bool is_int8 = options.precision == "int8";
  function = coreml::fused(std::move(function), version.has_coreml8);
  if (is_int8) {
    function = coreml::with_integer_weights(function, version.has_coreml8);
    const auto is_quantized = [](const Operation& each) {
      return each.type == "point" || each.type.starts_with("constexpr_");
    };
    if (std::ranges::none_of(function.operations, is_quantized)) {
      fail_in_file(source.model().graph().file,
                   text("the graph has no int8 weights or scales of its own; give {}, or first "
                        "quantise the model: with TensorFlow's converter for TFLite, or `tilework "
                        "convert --int8` for PyTorch",
                        option_name("precision", "fp16")));
    }
  } else {
    function = coreml::fused(coreml::without_points(function, false), version.has_coreml8);
  }
  const Trial trial{source, choose_samples(source, options.samples, options.interrupt), tier.states,
                    options.interrupt};
  if (options.precision != "fp32") {
    function = coreml::narrowed(function, operations_to_keep_wide(function, trial));
    function = coreml::tidied(coreml::without_points(function, true));
    report.fp32_layers = wide_layers(tier);
  }
  measure(function, trial, report);
  function.probes.clear();
  remove_dead_operations(function);
}

}  // namespace

bool is_approximate(const CoreMlOptions& options) {
  return options.precision && options.precision != "exact";
}

Tier build_tier(const ModelProgram& source, const CoreMlOptions& options,
                const coreml::Version& version, CoreMlReport& report) {
  const Model& model = source.model();
  const RunOptions folding{.interrupt = options.interrupt};
  const graph::Runner run = constant_runner(folding);
  if (!is_approximate(options)) {
    const bool wraps = options.float_ports || options.image || !options.labels.empty();
    if (wraps) coreml::require_translatable(model.graph(), false);
    if (wraps && model.scales_fault()) throw Error(*model.scales_fault());
    Tier tier{translate(wraps ? with_float_ports(model.graph(), run) : model.graph(), options,
                        version, run)};
    report.is_exact = std::ranges::none_of(
        tier.function.operations, [](const Operation& each) { return is_float(each.element); });
    report.tier = report.is_exact ? "exact" : "float";
    return tier;
  }
  model.require_runnable();
  if (model.scales_fault()) throw Error(*model.scales_fault());
  graph::Graph graph = model.in_floats();
  std::vector<Array> states;
  if (options.precision != "fp32") states = make_states(graph, version);
  if (graph.blocks.size() > 1 || !graph.variables.empty())
    coreml::require_translatable(graph, false);
  graph.variables.clear();
  Tier tier{translate(dequantize(std::move(graph), run), options, version, run), std::move(states)};
  report.tier = options.precision.value();
  approximate(tier, source, options, version, report);
  return tier;
}

}  // namespace tilework::runtime
