#include "backends/cuda/tileiras.h"

#include <charconv>
#include <csignal>
#include <cstring>

#include "backends/cuda/layout_check.h"
#include "backends/cuda/refusals.h"
#include "ir/builder.h"
#include "ir/device.h"
#include "support/cache.h"
#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/subprocess.h"
#include "support/tools.h"

namespace tilework::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int rejected_input = 3;
constexpr int failed_to_compile = 5;
constexpr std::size_t max_quoted_bytes = 2000;

std::chrono::seconds time_limit() {
  const std::string written = environment("TILEWORK_TILEIRAS_TIMEOUT").value_or("600");
  const int seconds = parse_number<int>(written).value_or(0);
  if (seconds < 1) {
    refuse("TILEWORK_TILEIRAS_TIMEOUT is '{}', but must be a number of seconds", written);
  }
  return std::chrono::seconds(seconds);
}

fs::path toolkit_root(const fs::path& tileiras) { return tileiras.parent_path().parent_path(); }

/// Tells one installation from another without the time that running it would take.
std::string identity(const fs::path& tileiras) {
  const fs::path root = toolkit_root(tileiras);
  std::string stamps;
  for (const fs::path& file : {tileiras, root / "bin/ptxas", root / "lib/libnvvm.so.4",
                               root / "nvvm/lib64/libnvvm.so.4", root / "lib/libnvJitLink.so.13"}) {
    std::error_code error;
    stamps += text("{} {} {}\n", file.string(), fs::file_size(file, error),
                   fs::last_write_time(file, error).time_since_epoch().count());
  }
  return stamps;
}

/// The tool's own words, indented below ours.
std::string quotation(const ProcessResult& result) {
  std::string quoted;
  std::string_view rest = std::string_view(result.output).substr(0, max_quoted_bytes);
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    if (end > 0) quoted += "\n  tileiras: " + printable(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return quoted;
}

struct Attempt {
  ProcessResult result;
  std::string cubin;  ///< Empty if tileiras failed.
};

Attempt assemble(const fs::path& tileiras, std::string_view bytecode,
                 const std::string& architecture, const std::atomic<bool>* interrupt) {
  const TemporaryFolder folder;
  // LLVM puts a random digit in place of each, in the folder's name as well as the file's.
  if (folder.path().native().find('%') != std::string::npos)
    fail_in_file(temporary_place(),
                 "tileiras cannot work in a folder with % in its path; set TMPDIR to another");
  const fs::path input = folder.path() / "kernel.tilebc";
  const fs::path output = folder.path() / "kernel.cubin";
  write_file(input, bytecode);
  // A variable that names another toolkit makes tileiras fail without saying why. Its own
  // temporary files go in our folder, so that they are removed even if it is killed.
  const std::string root = toolkit_root(tileiras);
  const ProcessResult result = run_process(
      {tileiras, "--gpu-name=" + architecture, "--lineinfo", input, "-o", output}, time_limit(),
      {{"CUDA_HOME", root}, {"CUDA_ROOT", root}, {"CUDA_PATH", root}, {"TMPDIR", folder.path()}},
      interrupt);
  if (result.interrupted || result.signal == SIGINT) ir::throw_interrupted();
  std::error_code error;
  const bool made = result.signal == 0 && result.exit_status == 0 && fs::exists(output, error);
  return {result, made ? read_file(output) : ""};
}

/// A broken installation fails in the same words as a kernel that tileiras cannot compile.
bool compiles_anything(const fs::path& tileiras, const Target& target,
                       const std::atomic<bool>* interrupt) {
  ir::Module module;
  ir::Builder(module.kernels.emplace_back(ir::Kernel{"empty"})).op(ir::Opcode::Return, {});
  const Bytecode empty = to_bytecode(module, target);
  return !assemble(tileiras, empty.bytes, target.architecture, interrupt).cubin.empty();
}

[[noreturn]] void explain(const ProcessResult& result, const fs::path& tileiras,
                          const ir::Module& module, const Target& target,
                          const std::atomic<bool>* interrupt) {
  // These rules are asked only now, so that a release which has lifted one is not held to it.
  require_compilable(module, target.architecture);
  const std::string file = module.source ? module.source->name : "";
  std::string cause = text("tileiras failed with status {}", result.exit_status);
  ErrorKind kind = ErrorKind::Input;
  if (result.timed_out) {
    cause = text(
        "tileiras did not finish in {} s. Very large tiles can cause that, and so can a long "
        "loop in which each step builds on the last several times over. "
        "TILEWORK_TILEIRAS_TIMEOUT sets the limit",
        time_limit().count());
  } else if (result.signal != 0) {
    cause = text(
        "tileiras crashed ({}). That is a fault in tileiras, which another release may "
        "not have",
        strsignal(result.signal));
    if (file.ends_with(".bas"))
      cause += ". It is seen with large tiles in GOTO loops, where FOR or WHILE may avoid it";
  } else if (result.exit_status == 0) {
    cause = "tileiras reported success, but wrote no cubin";
  } else if (result.exit_status == rejected_input) {
    cause = text("tileiras rejected the kernel for {}", target.architecture);
  } else if (result.exit_status == failed_to_compile &&
             !compiles_anything(tileiras, target, interrupt)) {
    cause = text(
        "tileiras cannot compile even an empty kernel. It needs ptxas and libnvvm of its own "
        "release under {}; install the matching nvidia-cuda-nvcc and nvidia-nvvm",
        toolkit_root(tileiras).string());
    kind = ErrorKind::Unavailable;
  } else if (result.exit_status == failed_to_compile) {
    cause = text(
        "tileiras could not compile the kernel for {}, and Tilework does not know the cause. The "
        "installation is sound, since an empty kernel compiles",
        target.architecture);
  }
  throw Error({Diagnostic{.message = cause + quotation(result), .file = file}}, kind);
}

void require_release(const fs::path& tileiras, const Target& target, ir::Version written) {
  const int release = tileiras_release(tileiras);
  const auto require = [&](ir::Version needed, const std::string& purpose) {
    if (release >= static_cast<int>(needed)) return;
    throw Error(text("{} is release {}.{}, but {} needs {} or later; upgrade nvidia-cuda-tileiras",
                     tileiras.string(), ir::major_version, release, purpose, to_string(needed)),
                ErrorKind::Unavailable);
  };
  require(first_version(target.architecture).value_or(written), target.architecture);
  require(written, target.version ? "the bytecode version asked for" : "this program");
}

}  // namespace

fs::path find_tileiras() {
  const std::vector<fs::path> found = find_tools("tileiras", "TILEWORK_TILEIRAS");
  if (!found.empty()) return found.front();
  throw Error(
      "tileiras, which makes cubins, is not on PATH, under CUDA_HOME or in a Python "
      "environment; get it with `pip install nvidia-cuda-tileiras`, or write .tilebc, which "
      "does not need it",
      ErrorKind::Unavailable);
}

int tileiras_release(const fs::path& tileiras) {
  const ProcessResult result = run_process({tileiras, "--version"}, time_limit());
  const std::string marker = text("release {}.", ir::major_version);
  const std::size_t found = result.output.find(marker);
  int minor = 0;
  if (found == std::string::npos ||
      std::from_chars(result.output.data() + found + marker.size(),
                      result.output.data() + result.output.size(), minor)
              .ec != std::errc()) {
    throw Error(text("{} does not report a CUDA {} release{}", tileiras.string(), ir::major_version,
                     quotation(result)),
                ErrorKind::Unavailable);
  }
  return minor;
}

std::string compile_cubin(const ir::Module& module, const Target& target,
                          const std::atomic<bool>* interrupt) {
  const Bytecode bytecode = to_bytecode(module, target);
  const fs::path tileiras = find_tileiras();
  const Cache cache = Cache::for_user();
  const std::string key =
      Cache::key({"cubin", bytecode.bytes, target.architecture, identity(tileiras)});
  if (std::optional<std::string> cubin = cache.find(key)) return std::move(*cubin);

  require_release(tileiras, target, bytecode.version);
  const auto [result, cubin] = assemble(tileiras, bytecode.bytes, target.architecture, interrupt);
  if (cubin.empty()) explain(result, tileiras, module, target, interrupt);
  check_layout(cubin, module);
  cache.store(key, cubin);
  return cubin;
}

}  // namespace tilework::cuda
