#include "tosa/lower.h"

#include "support/error.h"
#include "tosa/fold.h"
#include "tosa/lowering/blocks.h"
#include "tosa/lowering/prune.h"

namespace tilework::tosa {
namespace {

// Kernels count elements in 32 bits.
constexpr std::int64_t max_elements = INT32_MAX;

}  // namespace

Lowered lower(Graph graph, const LowerOptions& options, const Runner& run) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.size() <= max_elements) continue;
    fail_in_file(graph.file, text("tensor '{}' is {}, but Tilework's limit is {} elements",
                                  printable(tensor.name), type_text(tensor), max_elements));
  }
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
