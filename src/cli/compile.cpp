#include "cli/commands.h"
#include "cli/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

/// A name with no extension is a cubin, as it is for cutile-basic.
bool wants_bytecode(const std::filesystem::path& output) {
  // A shell completes a folder's name with a slash.
  const std::filesystem::path written =
      (output.has_filename() ? output : output.parent_path()).extension();
  const std::string extension = to_upper(written.string());
  if (extension == ".TILEBC") return true;
  if (extension == ".CUBIN" || extension.empty()) return false;
  throw Error(text("cannot make a {} file from this program; -o takes a .tilebc or a .cubin",
                   written.string()),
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

void compile_graph(const Program& program, const CompileArguments& arguments, bool bytecode) {
  namespace fs = std::filesystem;
  const CompileOptions& options = arguments.options;
  const fs::path folder =
      arguments.output ? fs::path(*arguments.output) : make_temporary_folder() / "program.cubin";
  // Neither replaces an old one until both have been written.
  std::optional<PendingFile> meta;
  if (arguments.meta) {
    require_outside(*arguments.meta, folder);
    meta.emplace(*arguments.meta).write(program.metadata(options));
  }
  const std::vector<fs::path> kernels =
      program.compile_folder(folder, bytecode ? CodeFormat::Bytecode : CodeFormat::Cubin, options);
  if (meta) meta->commit();
  if (arguments.output) {
    note(text("Wrote {} in {}{}", count_of(std::ssize(kernels), "kernel"), folder.string(),
              bytecode ? "" : " for " + *options.gpu_arch));
  } else {
    write_stdout(folder.string() + "\n");
  }
  for (const fs::path& kernel : kernels) {
    if (!bytecode) describe_kernels(read_file(kernel));
  }
}

}  // namespace

void compile(CompileArguments arguments) {
  if (arguments.dump) {
    if (arguments.target.level || !arguments.target.features.empty())
      throw Error("--level and --features are for TOSA, and the --dump flags for BASIC",
                  ErrorKind::Usage);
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

  const Program program = load_program(arguments.program, arguments.target);
  CompileOptions& options = arguments.options;
  if (!options.gpu_arch) options.gpu_arch = detect_gpu_arch();
  if (program.is_graph()) return compile_graph(program, arguments, bytecode);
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
