#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <set>
#include <thread>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/programs.h"
#include "cli/summary.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/files.h"
#include "support/input_file.h"
#include "support/numbers.h"
#include "support/overwriting.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

/// A zip with no members, or whose first is an array.
bool is_npz(std::string_view start) {
  constexpr std::size_t name_size_at = 26;
  constexpr std::size_t name_at = 30;
  return start.starts_with("PK\5\6") ||
         (start.starts_with("PK\3\4") && start.size() > name_at &&
          start.substr(name_at, Bytes(start).u16(name_size_at)).ends_with(".npy"));
}

struct Arguments {
  std::string program;
  Words inputs;
  std::optional<std::string> output;
  bool check = false;
  Words reports;
  std::optional<int> schedules;
  std::optional<bool> checks;
  std::optional<std::string> grid;
  std::optional<std::string> saved_variables;
  TosaTarget target;
  RunOptions options{.interrupt = &catch_interrupt()};
};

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
  refuse("--grid is '{}', but must be X, X,Y or X,Y,Z", printable(written));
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

void check_archive(std::string_view flag, const std::string& output, const Arguments& arguments) {
  if (output.ends_with(".npy")) {
    refuse("{} writes an .npz archive, so its name should not end in .npy", flag);
  }
  require_distinct(output, arguments.program);
  const GraphOptions& graph = arguments.options.graph;
  if (graph.compare) require_distinct(output, *graph.compare);
  if (graph.dump) require_outside(output, *graph.dump);
  require_writable(output);
}

void check_outputs(const Arguments& arguments) {
  // The variables may replace the file that they came from, since that is how state is carried on.
  if (arguments.saved_variables) {
    check_archive("--save-variables", *arguments.saved_variables, arguments);
    require_replaceable(*arguments.saved_variables, {".npz", is_npz});
  }
  if (!arguments.output) return;
  check_archive("-o", *arguments.output, arguments);
  if (arguments.saved_variables) require_distinct(*arguments.output, *arguments.saved_variables);
  for (const std::string& input : arguments.inputs) {
    require_distinct(*arguments.output, input);
    require_distinct(*arguments.output, input.substr(input.find('=') + 1));
    require_distinct(*arguments.output, input.substr(input.rfind('=') + 1));
  }
  require_replaceable(*arguments.output, {".npz", is_npz});
}

/// Refuses to replace a file that holds something with an empty archive.
void keep_earlier_arrays(const std::string& path, const Arrays& arrays, std::string_view noun) {
  constexpr std::uintmax_t empty_archive_bytes = 22;  // The record that ends a zip file.
  if (!arrays.empty() || path == "/dev/stdout") return;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size == 0) return;
  if (size == empty_archive_bytes && is_npz(read_magic(path, size))) return;
  fail_in_file(path, text("the program has no {}, so this file is kept; to replace it with an "
                          "empty archive, remove it first",
                          noun));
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

Words report_names() { return {"nan", "overflow", "lines"}; }

CheckOptions check_options(const Arguments& arguments) {
  if (!arguments.check && (!arguments.reports.empty() || arguments.schedules))
    refuse("{} needs --check", arguments.schedules ? "--schedules" : "--report");
  CheckOptions options;
  for (const std::string& name : arguments.reports) {
    if (std::ranges::count(report_names(), name) == 0)
      refuse("--report has '{}', but takes {}", printable(name), join(report_names(), ", "));
    (name == "nan" ? options.nans : name == "overflow" ? options.overflow : options.lines) = true;
  }
  options.schedules = arguments.schedules.value_or(options.schedules);
  return options;
}

/// The advice and the counts. Faults are in the run's error.
void report_findings(const CheckResults& results) {
  std::set<std::string> given;  // A graph or a repeat launches a kernel many times.
  for (const KernelFault& fault : results.faults) {
    const Diagnostic& first = fault.diagnostics.front();
    if (first.severity == Severity::Warning && !fault.is_excused &&
        given.insert(to_string(first)).second)
      std::ranges::for_each(fault.diagnostics, report);
  }
  if (!results.lines.empty()) note(to_string(results.lines));
}

RunResult run_and_report(const Program& program, const Arguments& arguments) {
  CheckResults results;
  RunOptions options = arguments.options;
  options.checker.results = &results;
  try {
    RunResult result =
        program.run(program.read_inputs(arguments.inputs, report, options.kernel), options);
    flush_stdout();
    report_findings(results);
    return result;
  } catch (const Error&) {
    report_findings(results);
    throw;
  }
}

void run(Arguments arguments) {
  RunOptions& options = arguments.options;
  if (arguments.check && options.device == Device::Cuda) {
    refuse("--check runs on the CPU; without it, a GPU still has the run-time checks of --checks");
  }
  if (arguments.check && arguments.checks == false)
    refuse("--check always has the run-time checks, so it cannot go with --no-checks");
  if (arguments.check) options.device = Device::Checker;
  options.checker = check_options(arguments);
  if (arguments.grid) options.grid = parse_grid(*arguments.grid);
  check_outputs(arguments);
  LivePrinter printer;
  options.print = [&](std::string_view printed) { printer.print(printed); };
  options.warn = report;

  const Program program = load_program(arguments.program, arguments.target);
  if (arguments.saved_variables && !program.is_graph())
    refuse("--save-variables applies only to a TOSA graph");
  options.checks = wants_checks(program, arguments.checks);
  const RunResult result = run_and_report(program, arguments);
  if (arguments.output) keep_earlier_arrays(*arguments.output, result.outputs, "OUTPUT");
  if (arguments.saved_variables)
    keep_earlier_arrays(*arguments.saved_variables, result.graph->variables, "variable");
  summarise(result);
  if (arguments.output) save(*arguments.output, result.outputs, "OUTPUT");
  if (arguments.saved_variables)
    save(*arguments.saved_variables, result.graph->variables, "variable");
  if (result.graph && result.graph->comparison && result.graph->comparison->differing > 0)
    fail_in_file(arguments.program, result.graph->comparison->difference);
}

void add_device_flags(Command& command, Arguments& arguments) {
  RunOptions& options = arguments.options;
  const Words devices{"cpu", "cuda"};
  const auto store_device = [&options, devices](const std::string& given) {
    // By its spelling, it would be taken for cpu.
    if (given == "gpu") fail("'gpu' is no device; did you mean cuda?");
    options.device = read_word(given, devices, "device") == 0 ? Device::Cpu : Device::Cuda;
  };
  command.group = "Where it runs";
  command.add({"--device", "DEVICE", "cpu or cuda (default: cpu)", Flag::Takes::One, store_device})
      .offer(devices);
  command.add_switch("--check", arguments.check,
                     "Run on the checker, which finds races and other faults");
  command.add_count("--max-steps", options.max_steps,
                    "With --check: the ops that one block may run, and the trips of a WHILE_LOOP");
  command
      .add_list("--report", "NAME", arguments.reports,
                "With --check, also look for these: nan, overflow, lines")
      .offer(report_names());
  command.add_count(
      "--schedules", arguments.schedules,
      "With --check: other orders of blocks to try, if they synchronise (default: 2)");
  add_check_flags(command, arguments.checks);
  command.add_count("--threads", options.threads, "Threads (default: one for each core)");
  command
      .add_text("--cpu-features", "LEVEL", options.cpu_features,
                "Use no more of the CPU than one of " + join(choices().cpu_features, ", "))
      .offer(choices().cpu_features);
}

void add_graph_flags(Command& command, Arguments& arguments) {
  GraphOptions& options = arguments.options.graph;
  const auto store_tolerance = [&options](const std::string& given) {
    options.tolerance = parse_number<double>(given);
    if (!options.tolerance) fail("'{}' is not a number", excerpt_of(given));
  };
  command.group = graph_group;
  command.add_text("--dump", "DIR", options.dump, "Save every tensor in this folder").folders();
  command
      .add_text("--compare", "PATH", options.compare,
                "Name the first tensor that differs from those in this folder, .npz or reference "
                "model's log")
      .files();
  command.add({"--tolerance", "NUMBER",
               "With --compare: floats may differ by this, relatively above 1 (default: 0)",
               Flag::Takes::One, store_tolerance});
  command.add_switch("--profile", options.profile, "Report the time of each operator");
  command.add_switch("--dequantize", options.dequantize,
                     "Give float32 outputs, by the model's scales");
  command
      .add_text("--save-variables", "FILE.npz", arguments.saved_variables,
                "Save the variables, which a later run can take as inputs")
      .files();
  add_target_flags(command, arguments.target);
}

}  // namespace

Command define_run() {
  const auto kept = std::make_shared<Arguments>();
  RunOptions& options = kept->options;
  Command command{.name = "run",
                  .summary = "Run a program on the CPU, under the checker or on a GPU",
                  .examples = {"tilework run gemm.bas A=a.npy B=b.npy -o out.npz",
                               "tilework run gemm.bas M=64 N=64 K=64 --random --check",
                               "tilework run model.tosa --random --repeat 10 --profile"},
                  .action = [kept] { run(*kept); }};
  add_program(command, kept->program);
  command
      .add_several("INPUT", "", Flag::Takes::Many, kept->inputs,
                   "NAME=NUMBER, NAME=FILE.npy or FILE.npz; for a graph also FILE.npy, in order")
      .paths = Flag::Paths::NamedFiles;
  command.add_text("--output", "FILE.npz", kept->output, "Save every output here")
      .also("-o")
      .files();
  command.add_switch("--random", options.random, "Fill inputs that are not given");
  command.add_text("--kernel", "NAME", options.kernel, "Which kernel, if the bytecode has several");
  command.add_text("--grid", "X[,Y[,Z]]", kept->grid, "The blocks to launch (default: derived)");
  command.add_count("--repeat", options.repeat, "Launch this many times and report the times");
  add_device_flags(command, *kept);
  add_graph_flags(command, *kept);
  return command;
}

}  // namespace tilework::cli
