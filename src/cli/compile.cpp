#include "cli/commands.h"
#include "cli/console.h"
#include "cli/coreml.h"
#include "cli/programs.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/files.h"
#include "support/overwriting.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

struct Arguments {
  std::string program;
  std::optional<std::string> output;
  std::optional<std::string> meta;
  std::optional<BasicStage> dump;
  std::optional<bool> checks;
  TosaTarget target;
  CompileOptions options{.interrupt = &catch_interrupt()};
  CoreMlArguments coreml;
};

/// A name with no extension is a cubin, as it is for cutile-basic.
bool wants_bytecode(const std::filesystem::path& output) {
  // A shell completes a folder's name with a slash.
  const std::filesystem::path written =
      (output.has_filename() ? output : output.parent_path()).extension();
  const std::string extension = to_upper(written.string());
  if (extension == ".TILEBC") return true;
  if (extension == ".CUBIN" || extension.empty()) return false;
  throw Error(text("cannot make a {} file from this program; -o takes a .tilebc or a .cubin, or "
                   "for a TOSA graph an .mlpackage or an .mlmodel",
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

void compile_graph(const Program& program, const Arguments& arguments, bool bytecode) {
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

/// Refuses a flag that is for the other kind of output.
void check_flags(const Arguments& arguments, bool for_coreml) {
  const auto refuse = [&](bool given, std::string_view flag) {
    if (!given) return;
    throw Error(text("{} {}", flag,
                     for_coreml ? "does not apply to a Core ML model"
                                : "applies only with -o OUT.mlpackage or -o OUT.mlmodel"),
                ErrorKind::Usage);
  };
  if (for_coreml) {
    const CompileOptions& gpu = arguments.options;
    refuse(gpu.gpu_arch.has_value(), "--gpu-arch");
    refuse(gpu.num_ctas.has_value(), "--num-ctas");
    refuse(gpu.bytecode_version.has_value(), "--bytecode-version");
    refuse(arguments.checks.has_value(), check_flag(arguments.checks.value_or(true)));
    refuse(!gpu.assume_aligned.empty(), "--assume-aligned");
    refuse(arguments.dump.has_value(), "a --dump flag");
  } else {
    for (const std::string& flag : arguments.coreml.given) refuse(true, flag);
  }
}

bool is_cubin(std::string_view start) {
  constexpr std::size_t machine_at = 18;
  constexpr std::uint16_t machine_cuda = 190;
  return start.starts_with("\177ELF") && Bytes(start).u16(machine_at) == machine_cuda;
}

void check_outputs(const Arguments& arguments) {
  if (arguments.output) {
    require_distinct(*arguments.output, arguments.program);
    // Any other extension says what it is.
    if (!std::filesystem::path(*arguments.output).has_extension())
      require_replaceable(*arguments.output, {".cubin", is_cubin});
  }
  if (!arguments.meta) return;
  require_distinct(*arguments.meta, arguments.program);
  if (arguments.program.ends_with(".tosa"))
    require_distinct(*arguments.meta, arguments.program + ".json");  // Its scales.
  if (arguments.output) require_distinct(*arguments.meta, *arguments.output);
  require_replaceable(*arguments.meta,
                      {".json", [](std::string_view start) { return start.starts_with('{'); }});
}

void compile(Arguments arguments) {
  const bool for_coreml = arguments.output && is_coreml_path(*arguments.output);
  check_flags(arguments, for_coreml);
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
  const bool bytecode = arguments.output && !for_coreml && wants_bytecode(*arguments.output);
  check_outputs(arguments);

  const Program program = load_program(arguments.program, arguments.target);
  if (for_coreml)
    return compile_coreml(program, arguments.coreml, *arguments.output, arguments.meta);
  CompileOptions& options = arguments.options;
  options.checks = wants_checks(program, arguments.checks);
  require_something_to_write(program, arguments.output);
  require_something_to_write(program, arguments.meta);
  if (options.gpu_arch) options.gpu_arch = gpu_arch_of(*options.gpu_arch);
  if (!options.gpu_arch && !bytecode) options.gpu_arch = detect_gpu_arch();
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

void add_gpu_flags(Command& command, CompileOptions& options, std::optional<bool>& checks) {
  const Words& versions = choices().bytecode_versions;
  command.group = "For a GPU";
  command
      .add_text("--gpu-arch", "TARGET", options.gpu_arch,
                "Such as sm_90 or H100 (default: device 0's, else sm_120)")
      .also("--target")
      .offer(choices().gpu_archs);
  command.add_count("--num-ctas", options.num_ctas, "A hint: CTAs in a cluster");
  command
      .add_text("--bytecode-version", "VERSION", options.bytecode_version,
                text("{} to {} (default: the oldest from 13.2 that serves)", versions.front(),
                     versions.back()))
      .offer(versions);
  add_ir_flags(command, options, checks);
}

void add_dump_flags(Command& command, std::optional<BasicStage>& dump) {
  const auto add = [&](const char* flag, BasicStage stage, const char* help) {
    // Of several, the earliest stage is the one that stops the compiler.
    command.add_switch(
        flag, [&dump, stage] { dump = std::min(dump.value_or(stage), stage); }, help);
  };
  command.group = "For BASIC";
  add("--dump-tokens", BasicStage::Tokens, "Print the tokens and stop");
  add("--dump-ast", BasicStage::Syntax, "Print the syntax tree and stop");
  add("--dump-analyzed", BasicStage::Analysis, "Print the symbols and stop");
}

}  // namespace

Command define_compile() {
  const auto kept = std::make_shared<Arguments>();
  Command command{.name = "compile",
                  .summary = "Compile a program to Tile IR bytecode, a cubin or a Core ML model",
                  .examples = {"tilework compile gemm.bas -o gemm.cubin --gpu-arch sm_90",
                               "tilework compile model.tflite -o model.mlpackage --precision int8"},
                  .action = [kept] { compile(*kept); }};
  add_program(command, kept->program);
  command
      .add_text("--output", "FILE", kept->output,
                "A .tilebc, .cubin, .mlpackage or .mlmodel. A graph's kernels go in a folder. "
                "Without this, a temporary cubin's path is printed")
      .also("-o")
      .files();
  command
      .add_text("--meta", "FILE.json", kept->meta,
                "Write the kernel's parameters and shapes, a graph's steps, or a Core ML model's "
                "inputs and outputs")
      .files();
  add_gpu_flags(command, kept->options, kept->checks);
  add_dump_flags(command, kept->dump);
  add_target_flags(command, kept->target);
  add_coreml_flags(command, kept->coreml);
  return command;
}

}  // namespace tilework::cli
