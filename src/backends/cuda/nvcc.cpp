#include "backends/cuda/nvcc.h"

#include <re2/re2.h>

#include <csignal>
#include <set>

#include "frontends/bytecode/reader.h"
#include "ir/device.h"
#include "support/error.h"
#include "support/files.h"
#include "support/subprocess.h"
#include "support/tools.h"
#include "support/unicode.h"

namespace tilework::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds time_limit{600};
constexpr std::size_t max_errors = 10;
constexpr std::size_t max_quoted_bytes = 2000;

/// The front end writes `file(line): error: text`, and the preprocessor `file:line:column: ...`.
[[noreturn]] void explain(const ProcessResult& result, const fs::path& path) {
  static const RE2 error_line(R"((?m)^(.+?)(?:\((\d+)\)|:(\d+):\d+): [a-z ]*error[^:]*: (.*)$)");
  std::vector<Diagnostic> errors;
  re2::StringPiece rest = result.output;
  std::string file, in_brackets, after_colon, message;
  while (errors.size() < max_errors &&
         RE2::FindAndConsume(&rest, error_line, &file, &in_brackets, &after_colon, &message)) {
    errors.push_back({.message = "nvcc: " + printable(message),
                      .file = file,
                      .line = std::stoi((in_brackets + after_colon).substr(0, 9)),
                      .column = 1});
  }
  if (!errors.empty()) throw Error(std::move(errors));
  fail_in_file(path, result.timed_out
                         ? text("nvcc did not finish in {} s", time_limit.count())
                         : "nvcc failed: " + printable(result.output.substr(0, max_quoted_bytes)));
}

/// The last name in each part of the first list of parameters, from where a kernel's name stands.
std::vector<std::string> parameter_names(std::string source) {
  static const RE2 comment(R"(//[^\n]*|(?s:/\*.*?\*/))");
  static const RE2 list(R"(^[^;{(]*\(([^;{]*)\))");
  static const RE2 nested(R"(<[^<>]*>|\([^()]*\)|\[[^\]]*\])");
  static const RE2 last_name(R"([\s*&](\w+)\s*(?:=[^,]*)?(?:,|$))");
  RE2::GlobalReplace(&source, comment, " ");
  std::string inside;
  if (!RE2::PartialMatch(source, list, &inside)) return {};
  while (RE2::GlobalReplace(&inside, nested, " ") > 0) continue;
  std::vector<std::string> names;
  re2::StringPiece rest = inside;
  for (std::string name; RE2::FindAndConsume(&rest, last_name, &name);) names.push_back(name);
  return names;
}

/// Bytecode has no names. If the source does not plainly give them, they stay `arg0` and so on.
void name_parameters(const ir::Module& module, ir::Kernel& kernel) {
  const Diagnostic place = module.diagnose(kernel.at, "", Severity::Note).front();
  if (place.source_line.empty()) return;
  const std::string source = read_file(place.file);
  std::size_t start = 0;
  for (int line = 1; line < place.line; ++line) start = source.find('\n', start) + 1;
  const std::vector<std::string> names = parameter_names(source.substr(start));
  if (names.size() == kernel.body.arguments.size() &&
      std::set(names.begin(), names.end()).size() == names.size())
    kernel.parameter_names = names;
}

}  // namespace

fs::path find_nvcc() {
  const std::vector<fs::path> found = find_tools("nvcc", "TILEWORK_NVCC");
  for (const fs::path& nvcc : found) {
    if (run_process({nvcc, "-h"}, time_limit).output.find("--tilebc") != std::string::npos)
      return nvcc;
  }
  throw Error(text("CUDA Tile C++ needs nvcc 13.3 or later, and {}; get it with `pip install "
                   "nvidia-cuda-nvcc`, or name one with TILEWORK_NVCC",
                   found.empty() ? "there is none" : printable(found[0].string()) + " is older"),
              ErrorKind::Unavailable);
}

ir::Module read_tile_cpp(const fs::path& path) {
  const std::string source = fs::absolute(path).lexically_normal();
  if (source.find_first_of("\"\n\r") != std::string::npos)
    fail_in_file(path, "nvcc cannot take a path with a quotation mark or a line break in it");
  const fs::path nvcc = find_nvcc();
  // nvcc hands its file's name to a shell, so the user's is only included.
  const TemporaryFolder folder;
  const fs::path input = folder.path() / "kernels.cu";
  const fs::path output = folder.path() / "kernels.tilebc";
  write_file(input, text("#include \"{}\"\n", source));
  // nvcc has the header's content. Its usual name comes with the runtime, which PyTorch holds back.
  write_file(folder.path() / "cuda_tile.h", "#include <crt/cuda_tile.h>\n");
  const ProcessResult result =
      run_process({nvcc, "-std=c++20", "--enable-tile", "--tilebc", "-isystem", folder.path(),
                   "-lineinfo", "-arch=sm_120", input, "-o", output},
                  time_limit, {{"TMPDIR", folder.path()}});
  if (result.signal == SIGINT) ir::throw_interrupted();
  if (result.signal != 0 || result.exit_status != 0) explain(result, path);
  std::error_code error;
  const std::string bytes = fs::exists(output, error) ? read_file(output) : "";
  ir::Module module = bytes.empty() ? ir::Module() : bytecode::read(Bytes(bytes), path).module;
  // nvcc makes one up for a file that has none.
  std::erase_if(module.kernels,
                [](const ir::Kernel& each) { return each.name.starts_with("__$"); });
  if (module.kernels.empty()) {
    fail_in_file(path,
                 "this file has no __tile_global__ kernel; one that is a template must be "
                 "instantiated, and a __global__ one runs only on a GPU");
  }
  for (ir::Kernel& kernel : module.kernels) name_parameters(module, kernel);
  return module;
}

}  // namespace tilework::cuda
