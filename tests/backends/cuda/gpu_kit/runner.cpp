// The GPU kit's one command. It runs the cases in plan.json, and writes a table of their results.
#include <algorithm>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>

#include "backends/cuda/context.h"
#include "comparison.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/subprocess.h"

namespace tilework::kit {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr std::string_view usage = R"(usage: run [-o TABLE.md] [--rehearse] [WORD...]
Runs the cases on the GPU and on the CPU, or only those whose names start with a WORD.
  -o TABLE.md   where to write the table; the default is gpu-results.md
  --rehearse    puts the checker in the GPU's place, to try the kit on any machine
)";
constexpr std::chrono::seconds time_limit{60};
// Each has a context of its own, which takes half a gigabyte of the GPU's memory.
constexpr int max_processes = 8;

struct Options {
  fs::path table = "gpu-results.md";
  bool rehearse = false;
  Words prefixes;
};

/// The results in capitals fail the run.
struct Row {
  std::string result;
  std::string detail;
};

struct Outcome {
  ProcessResult process;  ///< Its output is only standard error.
  std::string printed;

  bool ended_with(int status) const { return process.signal == 0 && process.exit_status == status; }
  std::string complaint() const {
    if (process.timed_out) return text("did not end in {} s", time_limit.count());
    return text("status {}, signal {}: {}", process.exit_status, process.signal, process.output);
  }
};

class Runner {
 public:
  explicit Runner(bool rehearse) {
    if (!rehearse) context_.emplace(driver_.emplace());
  }

  std::string machine() const {
    if (!driver_) return "A rehearsal: the checker took the GPU's place.";
    return text("{}, with a driver for CUDA {}.", driver_->description(), cuda_release());
  }

  Row run(const Json& entry) const {
    if (entry.contains("skipped")) return {"skipped", entry["skipped"]};
    if (entry.contains("program")) return prune(entry["program"]);
    if (!entry.contains("image") && !entry.contains("operations")) return compare(entry);
    if (!driver_) return {"skipped", "it needs a GPU"};
    return entry.contains("image") ? audit(entry["image"]) : time(entry);
  }

 private:
  std::string cuda_release() const {
    int version = 0;
    driver_->call("cuDriverGetVersion", &version);
    return text("{}.{}", version / 1000, version % 1000 / 10);
  }

  Outcome tilework(const std::string& subcommand, const Words& arguments, const Words& more) const {
    const TemporaryFolder folder;
    const fs::path printed = folder.path() / "printed";
    Words command{"/bin/sh", "-c", R"(exec bin/start tilework "$@" >"$0")", printed, subcommand};
    for (const Words* words : {&arguments, &more})
      command.insert(command.end(), words->begin(), words->end());
    ProcessResult process =
        run_process(command, time_limit,
                    {{"TILEWORK_TILEIRAS", "bin/tileiras"}, {"TILEWORK_CACHE_DIR", cache_.path()}});
    return {std::move(process), read_file(printed)};
  }

  Row compare(const Json& entry) const {
    const TemporaryFolder folder;
    const std::string cpu_file = folder.path() / "cpu.npz";
    const std::string gpu_file = folder.path() / "gpu.npz";
    const int status = entry.value("status", 0);
    const bool undefined = entry.value("undefined", false);
    const bool saves = entry.value("saves", true);
    const auto run_on = [&](const std::string& device, const std::string& file) {
      return tilework("run", entry["arguments"], saves ? Words{device, "-o", file} : Words{device});
    };
    const Outcome cpu = run_on("--device=cpu", cpu_file);
    if (!cpu.ended_with(status)) return {"FAILED", "on the CPU, " + cpu.complaint()};
    const Outcome gpu = run_on(driver_ ? "--device=cuda" : "--check", gpu_file);
    if (!gpu.ended_with(status))
      return {undefined && !driver_ ? "noted" : "FAILED", gpu.complaint()};
    if (status != 0) {
      const bool asserted =
          !driver_ || gpu.process.output.find("CUDA_ERROR_ASSERT") != std::string::npos;
      return {asserted ? "ok" : "FAILED", gpu.complaint()};
    }

    std::vector<Region> regions;
    for (const Json& each : entry.value("regions", Json::array())) {
      regions.push_back({each["note"], each["first"], each["end"], each["size"],
                         each.value("nans_above", std::uint64_t{0}),
                         each.value("ulps", std::uint64_t{0})});
    }
    std::string found;
    if (saves)
      found = difference(load_npz(cpu_file), load_npz(gpu_file), regions,
                         entry.value("tolerance", 0.0));
    if (gpu.printed != cpu.printed) {
      const auto [ours, theirs] = std::ranges::mismatch(cpu.printed, gpu.printed);
      const auto place = static_cast<std::size_t>(ours - cpu.printed.begin());
      found = text("from byte {} it printed '{:.60}', and the CPU '{:.60}'", place,
                   gpu.printed.substr(place), cpu.printed.substr(place));
    }
    if (undefined) return {"noted", found.empty() ? "the same as on the CPU" : found};
    return {found.empty() ? "ok" : "DIFFERS", found};
  }

  Row time(const Json& entry) const {
    constexpr std::string_view marker = "time: median ";
    const Outcome gpu = tilework("run", entry["arguments"], {"--device=cuda"});
    const std::size_t place = gpu.process.output.find(marker);
    if (!gpu.ended_with(0) || place == std::string::npos) return {"FAILED", gpu.complaint()};
    const double milliseconds = std::stod(gpu.process.output.substr(place + marker.size()));
    return {"noted", text("{:.3f} ms, {:.1f} TFLOP/s", milliseconds,
                          entry["operations"].get<double>() / milliseconds / 1e9)};
  }

  /// Whether a program that is pruned for this card still computes, with its modules loaded at once
  /// and on demand. With no GPU, it must at least start.
  Row prune(const std::string& program) const {
    const TemporaryFolder folder;
    const std::string small = folder.path() / "small";
    const Outcome pruned = tilework("prune", {program, "-o", small},
                                    {"--keep", driver_ ? driver_->architecture() : "H100"});
    if (!pruned.ended_with(0)) return {"FAILED", pruned.complaint()};
    const std::string libraries = "lib:" + environment("LD_LIBRARY_PATH").value_or("/nonexistent");
    for (const char* loading : {"EAGER", "LAZY"}) {
      const Outcome ran{run_process({"lib/loader", "--library-path", libraries, small}, time_limit,
                                    {{"CUDA_MODULE_LOADING", loading}})};
      if (!driver_ && ran.ended_with(1)) return {"skipped", "it starts, and needs a GPU"};
      if (!ran.ended_with(0))
        return {"FAILED", text("with {} loading, {}", loading, ran.complaint())};
    }
    return {"ok", text("{} bytes became {}", fs::file_size(program), fs::file_size(small))};
  }

  /// Whether `audit` says that the image runs here just if the driver loads it.
  Row audit(const std::string& file) const {
    const Outcome verdict = tilework("audit", {file, "--runs-on", driver_->architecture()},
                                     {"--driver", cuda_release()});
    if (!verdict.ended_with(0) && !verdict.ended_with(1)) return {"FAILED", verdict.complaint()};
    const std::string image = read_file(file);
    cuda::Driver::Handle module = nullptr;
    int status = context_->try_call("cuModuleLoadData", &module, image.c_str());
    if (status == 0) {
      // The driver may put off loading until a kernel is asked for.
      cuda::Driver::Handle function = nullptr;
      status = context_->try_call("cuModuleGetFunction", &function, module, "main");
      context_->call("cuModuleUnload", module);
    }
    return {verdict.ended_with(0) == (status == 0) ? "ok" : "DIFFERS",
            text("audit {} it, and the driver {}", verdict.ended_with(0) ? "passes" : "fails",
                 status == 0 ? "loads it" : "gives " + driver_->describe(status))};
  }

  TemporaryFolder cache_;
  std::optional<cuda::Driver> driver_;
  std::optional<cuda::Context> context_;
};

/// One line, in which nothing is markup.
std::string cell(std::string_view words) {
  constexpr std::size_t most = 600;
  constexpr std::string_view markup = R"(\`*_[]<>|&~)";
  std::string line;
  for (const char c : words.substr(0, most)) {
    if (markup.find(c) != std::string_view::npos) line += '\\';
    line += c == '\n' ? ' ' : c;
  }
  return printable(line);
}

int run_all(const fs::path& kit, const Options& options) {
  const fs::path table_path = fs::absolute(options.table);
  PendingFile table(table_path);
  fs::current_path(kit);
  std::vector<Json> cases = Json::parse(read_file("cases/plan.json"));
  std::erase_if(cases, [&](const Json& entry) {
    const std::string name = entry["name"];
    return !options.prefixes.empty() &&
           std::ranges::none_of(options.prefixes,
                                [&](const auto& word) { return name.starts_with(word); });
  });
  if (cases.empty()) fail("no case starts with {}", join(options.prefixes, " or "));
  // Timings need the GPU to themselves.
  const auto alone = std::ranges::stable_partition(cases, [](const Json& entry) {
    return !entry.contains("operations") && !entry.contains("image");
  });
  const std::size_t shared = cases.size() - alone.size();

  const Runner runner(options.rehearse);
  std::vector<Row> rows(cases.size());
  const auto run = [&](std::size_t i) {
    try {
      rows[i] = runner.run(cases[i]);
    } catch (const Error& error) {
      rows[i] = {"FAILED", error.what()};
    }
    std::fputs(text("{:8} {}\n", rows[i].result, cases[i]["name"].get<std::string>()).c_str(),
               stderr);
  };
  run_jobs(shared, std::min(available_cores(), max_processes), run);
  for (std::size_t i = shared; i < cases.size(); ++i) run(i);

  std::map<std::string, int> counts;
  std::string lines = "| Case | Result | Detail |\n|---|---|---|\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ++counts[rows[i].result];
    lines += text("| {} | {} | {} |\n", cell(cases[i]["name"].get<std::string>()), rows[i].result,
                  cell(rows[i].detail));
  }
  const std::string totals = join(
      counts, ", ", [](const auto& count) { return text("{} {}", count.second, count.first); });
  table.write(text("{}\n\n{}\n\n{}", cell(runner.machine()), totals, lines));
  table.commit();
  std::puts(text("{}; see {}", totals, table_path.string()).c_str());
  return counts.contains("FAILED") || counts.contains("DIFFERS") ? 1 : 0;
}

/// The first argument is the kit's folder.
int run_command(const Words& arguments) {
  Options options;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i] == "--rehearse") {
      options.rehearse = true;
    } else if (arguments[i] == "-o" && i + 1 < arguments.size()) {
      options.table = arguments[++i];
    } else if (arguments[i].starts_with('-')) {
      write_stdout(usage);
      return arguments[i] == "--help" ? 0 : 2;
    } else {
      options.prefixes.push_back(arguments[i]);
    }
  }
  return run_all(arguments.at(0), options);
}

}  // namespace
}  // namespace tilework::kit

int main(int count, char** arguments) {
  try {
    return tilework::kit::run_command({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
