#include "runtime/coreml/app.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "support/error.h"
#include "support/unicode.h"

namespace tilework::runtime {
namespace {

// Apple's limit on a list of shapes.
constexpr std::size_t most_batch_sizes = 128;

coreml::Colors colors_of(const std::string& name) {
  if (name == "rgb") return coreml::Colors::Rgb;
  if (name == "bgr") return coreml::Colors::Bgr;
  if (name == "gray") return coreml::Colors::Gray;
  refuse("{} is '{}', but must be rgb, bgr or gray", option_name("image"), printable(name));
}

std::size_t channels_of(const CoreMlOptions& options) {
  return colors_of(options.image.value()) == coreml::Colors::Gray ? 1 : 3;
}

void check_image(const graph::Graph& graph, const CoreMlOptions& options) {
  for (const auto& [name, numbers] :
       {std::pair("image_scale", options.image_scale), {"image_bias", options.image_bias}}) {
    if (numbers.empty()) continue;
    if (!options.image) refuse("{} needs {}", option_name(name), option_name("image"));
    if (numbers.size() != 1 && numbers.size() != channels_of(options))
      refuse("{} has {} numbers, but must have one, or one for each channel", option_name(name),
             numbers.size());
    if (!std::ranges::all_of(numbers, [](double each) { return std::isfinite(each); }))
      refuse("{} must be finite", option_name(name));
  }
  if (std::ranges::count(options.image_scale, 0) > 0)
    refuse("{} must not be 0", option_name("image_scale"));
  const auto is_image = [&](graph::TensorId id) {
    return pixels_of(graph.tensors[id], options).has_value();
  };
  if (!options.image || std::ranges::any_of(graph.main().inputs, is_image)) return;
  refuse(
      "{} needs an input of [1, {}, height, width] or [1, height, width, {}], and the inputs are "
      "{}",
      option_name("image", *options.image), channels_of(options), channels_of(options),
      join(graph.main().inputs, ", ",
           [&](graph::TensorId id) { return type_text(graph.tensors[id]); }));
}

void check_labels(const graph::Graph& graph, const CoreMlOptions& options) {
  const graph::TensorIds& outputs = graph.main().outputs;
  if (options.labels.empty()) return;
  if (outputs.size() != 1)
    refuse("{} needs a model with one output, and this has {}", option_name("labels"),
           outputs.size());
  const graph::Tensor& scores = graph.tensors[outputs[0]];
  if (scores.size() != std::ssize(options.labels)) {
    fail_in_file(graph.file, text("there are {}, but the output {} has {} scores{}",
                                  count_of(std::ssize(options.labels), "label"),
                                  graph::quote(scores.name), scores.size(),
                                  scores.size() == std::ssize(options.labels) + 1
                                      ? "; the first may be for the background"
                                      : ""));
  }
}

void check_batches(const graph::Graph& graph, const CoreMlOptions& options) {
  const std::vector<int>& sizes = options.batch_sizes;
  const std::string name = option_name("batch_sizes");
  if (sizes.empty()) return;
  if (std::ranges::min(sizes) < 1 || std::set(sizes.begin(), sizes.end()).size() < sizes.size() ||
      sizes.size() > most_batch_sizes)
    refuse("{} must be up to {} different numbers from 1", name, most_batch_sizes);
  if (options.image || !options.labels.empty() || !graph.variables.empty())
    refuse("{} cannot go with an image, labels or variables, which Core ML has for one item", name);
  for (const graph::TensorId id : graph.main().inputs) {
    const graph::Tensor& input = graph.tensors[id];
    if (input.shape.size() < 2 || input.shape.size() > coreml::max_rank || input.shape[0] != 1)
      refuse("{} needs inputs whose first axis is a batch of 1, but {} is {}", name,
             graph::quote(input.name), type_text(input));
  }
}

/// A classifier's scores are keyed by their labels.
std::vector<std::string> made_distinct(std::vector<std::string> labels) {
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  for (std::string& label : labels) {
    const std::string stem = label;
    while (!taken.insert(label).second) label = text("{} ({})", stem, ++repeats[stem] + 1);
  }
  return labels;
}

void describe_scale(coreml::Interface& interface, const graph::Tensor& tensor,
                    const coreml::Operation& port) {
  if (is_float(port.element) || tensor.quantization.size() != 1) return;
  const auto [scale, zero] = tensor.quantization.front();
  interface.notes[port.name] =
      text("q stands for {} * (q {} {}){}", scale, zero < 0 ? '+' : '-', std::abs(zero),
           tensor.is_unsigned ? ", with its bits taken as unsigned" : "");
  interface.properties[port.name + ".scale"] = text("{}", scale);
  interface.properties[port.name + ".zero_point"] = std::to_string(zero);
}

}  // namespace

void check_options(const graph::Graph& graph, const CoreMlOptions& options) {
  const std::string tier = options.precision.value_or("exact");
  if (tier != "exact" && tier != "fp32" && tier != "fp16" && tier != "int8")
    refuse("{} is '{}', but must be exact, fp32, fp16 or int8", option_name("precision"),
           printable(tier));
  if (options.exact && tier != "exact")
    refuse("{} cannot go with {}", option_name("exact"), option_name("precision", tier));
  if (options.max_error && !is_approximate(options))
    refuse("{} needs an approximate tier, such as {}", option_name("max_error"),
           option_name("precision", "fp16"));
  if (options.max_error && !(*options.max_error >= 0))
    refuse("{} is {}, but must be a number from 0 up", option_name("max_error"),
           *options.max_error);
  if (!options.samples.empty() && !is_approximate(options) && !options.test_kit)
    refuse("{} needs an approximate tier or a test kit", option_name("samples"));
  std::vector<std::string> texts = options.labels;
  texts.insert(texts.end(),
               {options.description, options.author, options.license, options.model_version});
  for (const std::string& each : texts) {
    if (!is_utf8(each)) refuse("'{}' is not UTF-8, which Core ML needs", printable(each));
  }
  check_image(graph, options);
  check_labels(graph, options);
  check_batches(graph, options);
}

std::optional<coreml::Pixels> pixels_of(const graph::Tensor& input, const CoreMlOptions& options) {
  const std::optional<std::size_t> axis = coreml::channel_axis_of_image(input.shape);
  if (!options.image || !axis || std::cmp_not_equal(input.shape[*axis], channels_of(options)))
    return std::nullopt;
  coreml::Pixels pixels{options.image_scale, options.image_bias};
  // Unless told otherwise, the 256 levels of a pixel are those of an 8-bit input.
  if (pixels.scales.empty() && pixels.biases.empty() && input.element == graph::Element::Int8) {
    const auto [scale, zero] =
        input.quantization.empty() ? graph::Quantization() : input.quantization[0];
    pixels = {{scale},
              {double{scale} * static_cast<double>((input.is_unsigned ? 0 : INT8_MIN) - zero)}};
  }
  if (pixels.scales.empty()) pixels.scales = {1};
  if (pixels.biases.empty()) pixels.biases = {0};
  return pixels;
}

coreml::Interface fit_for_app(Tier& tier, const graph::Graph& graph, const CoreMlOptions& options) {
  coreml::Function& function = tier.function;
  coreml::Interface interface{
      .description = options.description,
      .version = options.model_version,
      .author = options.author,
      .license = options.license,
      .labels = made_distinct(options.labels),
      .batch_sizes = {options.batch_sizes.begin(), options.batch_sizes.end()}};
  const graph::Block& main = graph.main();
  for (std::size_t i = 0; i < main.inputs.size(); ++i) {
    const graph::Tensor& input = graph.tensors[main.inputs[i]];
    if (const std::optional<coreml::Pixels> pixels = pixels_of(input, options)) {
      function = with_image(function, i, *pixels);
      interface.images[function[function.inputs[i]].name] = colors_of(options.image.value());
    }
    describe_scale(interface, input, function[function.inputs[i]]);
  }
  for (std::size_t i = 0; i < main.outputs.size(); ++i)
    describe_scale(interface, graph.tensors[main.outputs[i]], function[function.outputs[i]]);
  if (!options.labels.empty() && function[function.outputs[0]].element != DType::F32) {
    fail_in_file(graph.file, text("a classifier's scores must be fp32, but the output is {}",
                                  type_text(graph.tensors[main.outputs[0]])));
  }
  if (!tier.states.empty()) function = with_states(function, tier.states);
  if (options.batch_sizes.empty()) return interface;
  try {
    function = with_batches(
        function, [&](std::size_t origin) { return graph::quote(tier.origins.at(origin)); });
  } catch (const Error& error) {
    fail_in_file(graph.file, text("{} is not possible: {}", option_name("batch_sizes"),
                                  error.diagnostics().front().message));
  }
  return interface;
}

}  // namespace tilework::runtime
