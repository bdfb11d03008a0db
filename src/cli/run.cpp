#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "cli/commands.h"
#include "cli/console.h"
#include "support/error.h"
#include "support/files.h"

namespace tilework::cli {
namespace {

constexpr std::size_t shown_elements = 6;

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

void check_output(const std::string& output, const RunArguments& arguments) {
  if (output.ends_with(".npy")) {
    throw Error("-o writes an .npz archive of every output, so its name should not end in .npy",
                ErrorKind::Usage);
  }
  require_distinct(output, arguments.program);
  for (const std::string& input : arguments.inputs) {
    require_distinct(output, input);
    require_distinct(output, input.substr(input.find('=') + 1));
  }
}

std::string first_elements(const Array& array) {
  const std::size_t count = std::min(array.size(), shown_elements);
  const Array first(array.type(), {static_cast<std::int64_t>(count)});
  std::ranges::copy(array.bytes().first(first.bytes().size()), first.bytes().begin());
  const Array wide = first.converted(DType::F64);
  const std::string list = join(wide.elements<double>(), ", ", [&](double value) {
    return is_float(array.type()) ? text("{:.6g}", value) : text("{:.0f}", value);
  });
  return count < array.size() ? list + ", ..." : list;
}

std::string milliseconds(double seconds) { return text("{:.3f} ms", 1000 * seconds); }

void summarise(RunResult result) {
  if (!result.scalars.empty()) {
    note("scalars: " + join(result.scalars, ", ", [](const auto& scalar) {
           return scalar.first + "=" + first_elements(scalar.second);
         }));
  }
  std::span<const std::int64_t> axes = result.grid;
  while (axes.size() > 1 && axes.back() == 1) axes = axes.first(axes.size() - 1);
  note(text("grid: {} ({})", join_numbers(axes, ","), result.grid_origin));
  note(text("device: {}, ready in {}", result.device, milliseconds(result.prepare_seconds)));

  std::vector<double>& times = result.launch_seconds;
  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  note(times.size() == 1
           ? "time: " + milliseconds(median)
           : text("time: median {}, min {}, max {} over {} launches", milliseconds(median),
                  milliseconds(times.front()), milliseconds(times.back()), times.size()));
  for (const auto& [name, array] : result.outputs) {
    note(text("{}: {} {} [{}]", name, name_of(array.type()), tuple_text(array.shape()),
              first_elements(array)));
  }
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
  if (arguments.output) check_output(*arguments.output, arguments);
  LivePrinter printer;
  options.print = [&](std::string_view printed) { printer.print(printed); };
  options.warn = report;

  const Program program = load_program(arguments.program);
  const RunResult result =
      program.run(program.read_inputs(arguments.inputs, report, options.kernel), options);
  flush_stdout();
  summarise(result);
  if (!arguments.output) return;
  if (result.outputs.empty()) {
    report({.severity = Severity::Warning,
            .message = "the program has no OUTPUT, so the archive is empty",
            .file = *arguments.output});
  }
  exit_if_interrupted();
  save_npz(*arguments.output, result.outputs);
}

}  // namespace tilework::cli
