#include "tosa/lower.h"

#include "support/error.h"
#include "tosa/fold.h"
#include "tosa/lowering/blocks.h"
#include "tosa/lowering/prune.h"
#include "tosa/lowering/writer.h"

namespace tilework::tosa {
namespace {

// Kernels count elements in 32 bits.
constexpr std::int64_t max_elements = INT32_MAX;

/// A window's taps and the elements of a padded row are counted in 32 bits too.
void require_small_window(const Graph& graph, const Operator& op) {
  const Shape& pad = op.attributes.pad;
  if (pad.empty()) return;
  const Shape& input = graph.input(op).shape;
  std::int64_t most = ir::element_count(op.attributes.kernel);
  for (std::size_t axis = 0; axis < pad.size() / 2; ++axis) {
    const std::int64_t padded =
        input[axis + 1] + std::abs(pad[2 * axis]) + std::abs(pad[2 * axis + 1]);
    most = std::max(most, std::min(padded, max_elements + 1) * input.back());
  }
  if (most <= max_elements) return;
  throw Error(
      {diagnose(graph, op,
                text("its kernel or a padded row has more than Tilework's limit of {} elements",
                     max_elements))});
}

void require_small(const Graph& graph) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.size() <= max_elements) continue;
    fail_in_file(graph.file, text("tensor {} is {}, but Tilework's limit is {} elements",
                                  quote(tensor.name), type_text(tensor), max_elements));
  }
  for (const Block& block : graph.blocks) {
    for (const Operator& op : block.operators) require_small_window(graph, op);
  }
}

}  // namespace

std::string name_operator(const std::string& message, std::span<const std::string> operators) {
  for (std::size_t place = 0; place < operators.size(); ++place) {
    if (message.starts_with(operators[place])) return message;
    const std::string label = place_label(place);
    if (message.starts_with(label)) return operators[place] + message.substr(label.size());
  }
  return operators.empty() ? message : text("{}: {}", join(operators, ", "), message);
}

Lowered lower(Graph graph, const LowerOptions& options, const Runner& run) {
  require_small(graph);
  if (!options.keep_all) {
    // The checker reports an unpredictable result even if nothing uses it.
    if (!options.checks) {
      bypass_trimming(graph);
      remove_unused_operators(graph);
    }
    fold_constants(graph, options.checks, run);
  }
  return lower_entry(graph, graph.main(), options);
}

}  // namespace tilework::tosa
