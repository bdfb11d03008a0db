#include "cli/commands.h"
#include "cli/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

/// A name with no extension is a cubin, as it is for cutile-basic.
bool wants_bytecode(const std::filesystem::path& output) {
  const std::string extension = to_upper(output.extension().string());
  if (extension == ".TILEBC") return true;
  if (extension == ".CUBIN" || extension.empty()) return false;
  throw Error(text("cannot make a {} file from this program; -o takes a .tilebc or a .cubin",
                   output.extension().string()),
              ErrorKind::Usage);
}

/// Such as "main: 255 registers, 17408 bytes of shared memory, 0 bytes of stack, 0 spills".
void describe_kernels(std::string_view cubin) {
  const auto amount = [](const inspect::Count& count) {
    return count ? std::to_string(*count) : "unknown";
  };
  for (const inspect::Kernel& kernel : inspect::read_bytes(cubin, {.kernels = true}).kernels) {
    const std::uint64_t reserved = kernel.shared_reserved_bytes.value_or(0);
    note(text("{}: {} registers, {} bytes of shared memory{}, {} bytes of stack, {} spills",
              escaped(kernel.name), amount(kernel.registers.physical), amount(kernel.shared_bytes),
              reserved > 0 ? text(" ({} reserved)", reserved) : "", amount(kernel.private_bytes),
              amount(kernel.spills)));
  }
}

}  // namespace

void compile(CompileArguments arguments) {
  if (arguments.dump) {
    write_stdout(dump_basic(arguments.program, *arguments.dump));
    if (arguments.output || arguments.meta) {
      report({.severity = Severity::Warning,
              .message = "a --dump flag stops the compiler, so no file is written"});
    }
    return;
  }
  const bool bytecode = arguments.output && wants_bytecode(*arguments.output);
  if (arguments.output) require_distinct(*arguments.output, arguments.program);
  if (arguments.meta) require_distinct(*arguments.meta, arguments.program);
  if (arguments.meta && arguments.output) require_distinct(*arguments.meta, *arguments.output);

  const Program program = load_program(arguments.program);
  CompileOptions& options = arguments.options;
  if (!options.gpu_arch) options.gpu_arch = detect_gpu_arch();
  const std::string code = bytecode ? program.bytecode(options) : program.cubin(options);
  // Neither file replaces an old one until both have been written.
  const std::string path =
      arguments.output ? *arguments.output : (make_temporary_folder() / "program.cubin").string();
  PendingFile output(path);
  output.write(code);
  if (arguments.meta) write_file(*arguments.meta, program.metadata());
  output.commit();
  if (arguments.output) {
    note(text("Wrote {}{}", path, bytecode ? "" : " for " + *options.gpu_arch));
  } else {
    write_stdout(path + "\n");
  }
  if (!bytecode) describe_kernels(code);
}

}  // namespace tilework::cli
