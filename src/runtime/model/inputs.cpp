#include "runtime/model/inputs.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "runtime/binding.h"
#include "support/error.h"
#include "support/npy.h"

namespace tilework::runtime {
namespace {

using graph::Element;

/// Narrow integers span their type. Wider ones are often indices, shifts or counts, and stay small.
Array random_input(const graph::Tensor& tensor) {
  const DType type = dtype_of(tensor.element);
  if (is_float(tensor.element) || size_of(type) > 2)
    return random_array(type, tensor.shape, tensor.name);
  std::seed_seq seed(tensor.name.begin(), tensor.name.end());
  std::mt19937 generator(seed);
  const auto [least, most] = graph::range_of(tensor.element);
  Array array(type, tensor.shape);
  for (std::size_t i = 0; i < array.size(); ++i)
    graph::store_integer(array, i,
                         least + static_cast<std::int64_t>(generator() % (most - least + 1)));
  return array;
}

Array with_shape(const Array& given, const graph::Tensor& tensor) {
  if (given.shape() == tensor.shape) return given;
  // The reference model's files give a tensor of rank 0 one axis.
  if (given.size() == 1 && tensor.size() == 1) return viewed_as(given, given.type(), tensor.shape);
  std::string advice;
  if (std::ranges::is_permutation(given.shape(), tensor.shape)) {
    advice = "; its axes may need transposing";
  } else if (std::cmp_equal(given.size(), tensor.size())) {
    advice = "; it may need reshaping";
  }
  fail("it has the wrong shape, [{}]{}", join_numbers(given.shape(), ", "), advice);
}

/// Any type will do that holds the values. Unsigned data may come with either sign.
Array exact_integers(const Array& given, const graph::Tensor& tensor, bool is_unsigned) {
  const DType type = dtype_of(tensor.element);
  const bool fills_type = tensor.element >= Element::Int8 && tensor.element <= Element::Int32;
  const bool is_uint8 = tensor.port_type == DType::U8;
  if (fills_type && given.type() == type && !is_uint8) return given;
  if (is_unsigned && given.type() == (type == DType::I8 ? DType::U8 : DType::U16))
    return viewed_as(given, type, given.shape());
  if (given.type() == DType::Bool && type == DType::Bool &&
      std::ranges::all_of(given.elements<std::uint8_t>(), [](int byte) { return byte <= 1; }))
    return given;

  const std::int64_t least = graph::range_of(tensor.element, is_uint8).least;
  const std::int64_t most = graph::range_of(tensor.element, is_unsigned).most;
  const Array wide = given.converted(DType::F64);  // Exact for every value in range.
  Array result(type, given.shape());
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const double value = wide.elements<double>()[i];
    if (value != std::floor(value) || value < static_cast<double>(least) ||
        value > static_cast<double>(most)) {
      const std::string shown =
          given.type() == DType::F32 ? text("{}", static_cast<float>(value)) : text("{}", value);
      fail("element {} is {}, which is not an integer from {} to {}",
           graph::index_text(given.shape(), i), shown, least, most);
    }
    graph::store_integer(result, i, static_cast<std::int64_t>(value));
  }
  return result;
}

class InputMatcher {
 public:
  InputMatcher(const Model& model, const RunOptions& options)
      : model_(model), graph_(model.graph()), options_(options) {}

  ModelInputs run(const Arrays& given) {
    std::vector<const Array*> inputs(graph_.main().inputs.size());
    std::vector<const Array*> variables(graph_.variables.size());
    for (const auto& [name, array] : options_.graph.variables) {
      const std::optional<std::size_t> place = model_.find_variable(name);
      if (!place)
        fail_in_file(graph_.file, text("the graph has no variable {}", graph::quote(name)));
      variables[*place] = &array;
    }
    for (const auto& [name, array] : given) {
      if (const std::optional<std::size_t> input = model_.find_input(name)) {
        inputs[*input] = &array;
      } else if (const std::optional<std::size_t> variable = model_.find_variable(name)) {
        if (std::exchange(variables[*variable], &array) != nullptr)
          fail("{} is given more than once", graph::quote(name));
      } else if (array.gpu() == nullptr || !place_output(name, array)) {
        problem(not_an_input(model_, name));
      }
    }
    check_description();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      matched_.inputs.push_back(input(graph_.main().inputs[i], inputs[i]));
    for (std::size_t i = 0; i < variables.size(); ++i)
      matched_.variables.push_back(variable(graph_.variables[i], variables[i]));
    if (!problems_.empty()) throw Error(std::move(problems_));
    return std::move(matched_);
  }

 private:
  void problem(std::string message) {
    problems_.push_back({.message = std::move(message), .file = graph_.file});
  }

  /// False if there is no output of this name.
  bool place_output(const std::string& name, const Array& array) {
    const std::vector<graph::TensorId>& outputs = graph_.main().outputs;
    const auto found = std::ranges::find(
        outputs, name, [&](graph::TensorId id) { return graph_.tensors[id].name; });
    if (found != outputs.end()) matched_.outputs[*found] = in_place(array, graph_.tensors[*found]);
    return found != outputs.end();
  }

  Array in_place(const Array& given, const graph::Tensor& tensor) {
    const bool is_uint8 = tensor.is_unsigned && given.type() == DType::U8;
    if ((is_uint8 ? DType::I8 : given.type()) != dtype_of(tensor.element) ||
        given.shape() != tensor.shape) {
      problem(text("{} is {}, and is given as {} [{}]; an array in GPU memory is used as it is",
                   graph::quote(tensor.name), type_text(tensor), name_of(given.type()),
                   join_numbers(given.shape(), ", ")));
    }
    return given;
  }

  void check_description() const {
    const std::optional<tosa::Description>& description = model_.description();
    if (!description) return;
    for (const auto& [name, file] : description->inputs) {
      if (!model_.find_input(name)) fail_in_file(description->file, not_an_input(model_, name));
    }
    for (const auto& [name, file] : description->variables) {
      if (!model_.find_variable(name))
        fail_in_file(description->file, text("the graph has no variable {}", graph::quote(name)));
    }
  }

  const std::filesystem::path* described(tosa::Description::Files tosa::Description::* files,
                                         const std::string& name) const {
    if (!model_.description()) return nullptr;
    const tosa::Description::Files& all = (*model_.description()).*files;
    const auto found = all.find(name);
    return found != all.end() ? &found->second : nullptr;
  }

  Array input(graph::TensorId id, const Array* given) {
    const graph::Tensor& tensor = graph_.tensors[id];
    if (given != nullptr) return fit(*given, tensor, id);
    if (const auto* file = described(&tosa::Description::inputs, tensor.name))
      return fit(load_npy(*file, NpyTypes::Tosa), tensor, id);
    if (options_.random) return random_input(tensor);
    problem(text(
        "the input {} is missing, which is {}; give it as FILE.npy or NAME=FILE.npy, or use {}",
        graph::quote(tensor.name), type_text(tensor), option_name("random")));
    return {};
  }

  std::optional<Array> variable(const graph::Tensor& tensor, const Array* given) {
    if (given != nullptr) return fit(*given, tensor, std::nullopt);
    const auto* file = described(&tosa::Description::variables, tensor.name);
    // The reference model writes its final state there, and reads it only when told to.
    if (std::error_code error; file != nullptr && std::filesystem::exists(*file, error)) {
      matched_.notes.push_back(text(
          "the variable {} starts as the model has it; to go on from {}, give that as an input",
          graph::quote(tensor.name), printable(file->string())));
    }
    return std::nullopt;
  }

  /// `id` is unset for a variable.
  Array fit(const Array& given, const graph::Tensor& tensor, std::optional<graph::TensorId> id) {
    if (given.gpu() != nullptr && id) return in_place(given, tensor);
    if (given.gpu() != nullptr)
      fail("the variable {} is in GPU memory; give it on the host", graph::quote(tensor.name));
    const bool may_quantize = id && is_float(given.type()) && !is_float(tensor.element) &&
                              tensor.element != Element::Bool;
    const bool has_scale = may_quantize && model_.has_scale(*id);
    std::string advice;
    try {
      const Array shaped = with_shape(given, tensor);
      if (is_float(tensor.element))
        return from_stored(shaped, tensor).converted(dtype_of(tensor.element));
      if (has_scale) {
        const graph::Quantization& scale = tensor.quantization.front();
        matched_.notes.push_back(text("quantised {} from {} with scale {} and zero point {}",
                                      graph::quote(tensor.name), name_of(given.type()), scale.scale,
                                      scale.zero_point));
        return quantized(shaped, tensor);
      }
      if (may_quantize)
        advice = text("; quantise it first, since {}",
                      model_.why_no_scales().value_or("no scale was saved for it"));
      return exact_integers(shaped, tensor, tensor.is_unsigned);
    } catch (const Error& error) {
      problem(text("the {} {} is {}, and is given as {}: {}{}", id ? "input" : "variable",
                   graph::quote(tensor.name), type_text(tensor), name_of(given.type()),
                   error.diagnostics().front().message, advice));
      return {};
    }
  }

  const Model& model_;
  const graph::Graph& graph_;
  const RunOptions& options_;
  ModelInputs matched_;
  std::vector<Diagnostic> problems_;
};

}  // namespace

ModelInputs match_inputs(const Model& model, const Arrays& given, const RunOptions& options) {
  return InputMatcher(model, options).run(given);
}

}  // namespace tilework::runtime
