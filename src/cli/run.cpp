#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "support/error.h"
#include "support/files.h"

namespace tilework::cli {
namespace {

Grid parse_grid(std::string_view written) {
  Grid grid = {1, 1, 1};
  const char* next = written.data();
  const char* const end = next + written.size();
  for (std::int64_t& extent : grid) {
    const std::from_chars_result parsed = std::from_chars(next, end, extent);
    if (parsed.ec != std::errc()) break;
    if (parsed.ptr == end) return grid;
    if (*parsed.ptr != ',') break;
    next = parsed.ptr + 1;
  }
  throw Error(text("--grid is '{}', but must be X, X,Y or X,Y,Z", printable(written)),
              ErrorKind::Usage);
}

/// Buffers what the program prints, yet lets it be seen while a long run goes on.
class LivePrinter {
 public:
  void print(std::string_view printed) {
    write_stdout(printed);
    if (flusher_.joinable()) return;
    flusher_ = std::jthread([](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any stopped;
      while (!stopped.wait_for(lock, stop, std::chrono::milliseconds(50),
                               [&] { return stop.stop_requested(); })) {
        std::fflush(stdout);
      }
    });
  }

 private:
  std::jthread flusher_;
};

void check_archive(std::string_view flag, const std::string& output,
                   const RunArguments& arguments) {
  if (output.ends_with(".npy")) {
    throw Error(text("{} writes an .npz archive, so its name should not end in .npy", flag),
                ErrorKind::Usage);
  }
  require_distinct(output, arguments.program);
  const GraphOptions& graph = arguments.options.graph;
  if (graph.compare) require_distinct(output, *graph.compare);
  if (graph.dump) require_outside(output, *graph.dump);
}

void check_outputs(const RunArguments& arguments) {
  // The variables may replace the file that they came from, since that is how state is carried on.
  if (arguments.saved_variables)
    check_archive("--save-variables", *arguments.saved_variables, arguments);
  if (!arguments.output) return;
  check_archive("-o", *arguments.output, arguments);
  if (arguments.saved_variables) require_distinct(*arguments.output, *arguments.saved_variables);
  for (const std::string& input : arguments.inputs) {
    require_distinct(*arguments.output, input);
    require_distinct(*arguments.output, input.substr(input.find('=') + 1));
    require_distinct(*arguments.output, input.substr(input.rfind('=') + 1));
  }
}

void save(const std::string& path, const Arrays& arrays, std::string_view noun) {
  if (arrays.empty()) {
    report({.severity = Severity::Warning,
            .message = text("the program has no {}, so the archive is empty", noun),
            .file = path});
  }
  exit_if_interrupted();
  save_npz(path, arrays);
}

}  // namespace

void run(RunArguments arguments) {
  RunOptions& options = arguments.options;
  if (arguments.check && arguments.device == "cuda") {
    throw Error("--check runs on the CPU; for run-time checks on a GPU, use --checks",
                ErrorKind::Usage);
  }
  if (arguments.check) options.device = Device::Checker;
  if (arguments.device == "cuda") options.device = Device::Cuda;
  if (arguments.grid) options.grid = parse_grid(*arguments.grid);
  check_outputs(arguments);
  LivePrinter printer;
  options.print = [&](std::string_view printed) { printer.print(printed); };
  options.warn = report;

  const Program program = load_program(arguments.program, arguments.target);
  if (arguments.saved_variables && !program.is_graph())
    throw Error("--save-variables applies only to a TOSA graph", ErrorKind::Usage);
  const RunResult result =
      program.run(program.read_inputs(arguments.inputs, report, options.kernel), options);
  flush_stdout();
  summarise(result);
  if (arguments.output) save(*arguments.output, result.outputs, "OUTPUT");
  if (arguments.saved_variables)
    save(*arguments.saved_variables, result.graph->variables, "variable");
  if (result.graph && result.graph->comparison && result.graph->comparison->differing > 0)
    fail_in_file(arguments.program, result.graph->comparison->difference);
}

}  // namespace tilework::cli
