#include "tilework/program.h"

#include <algorithm>
#include <mutex>

#include "api/inputs.h"
#include "api/run.h"
#include "basic/basic.h"
#include "basic/limits.h"
#include "bytecode/format.h"
#include "bytecode/writer.h"
#include "cuda/gpu.h"
#include "cuda/tileiras.h"
#include "ir/passes.h"
#include "ir/printer.h"
#include "support/error.h"
#include "support/files.h"

namespace tilework {
namespace {

/// A file's kind comes from its content.
std::string read_basic(const std::filesystem::path& path) {
  std::string content = read_file(path, basic::max_source_bytes);
  if (content.starts_with(bytecode::magic)) {
    fail_in_file(
        path,
        "this is Tile IR bytecode, which Tilework writes but does not read; give the BASIC source");
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    fail_in_file(path, "this file is UTF-16; save it as UTF-8");
  }
  if (const std::size_t nul = content.find('\0'); nul != std::string::npos) {
    fail_in_file(path, "this is not BASIC text: it has a NUL byte", nul);
  }
  return content;
}

ir::Version parse_version(const std::string& written) {
  for (auto minor = static_cast<int>(bytecode::oldest_written);
       minor <= static_cast<int>(bytecode::newest_written); ++minor) {
    if (to_string(static_cast<ir::Version>(minor)) == written)
      return static_cast<ir::Version>(minor);
  }
  throw Error(text("the bytecode version is '{}', but must be from {} to {}", printable(written),
                   to_string(bytecode::oldest_written), to_string(bytecode::newest_written)),
              ErrorKind::Usage);
}

cuda::Target target_of(const CompileOptions& options) {
  cuda::Target target{options.gpu_arch ? *options.gpu_arch : cuda::detect_architecture(),
                      options.num_ctas};
  if (options.bytecode_version) target.version = parse_version(*options.bytecode_version);
  return target;
}

ir::Module gpu_module(const basic::Unit& unit, const CompileOptions& options) {
  ir::Program program = basic::lower(unit, {.checks = options.checks, .for_tileiras = true});
  const std::vector<ir::Argument>& arguments = program.launches.front().arguments;
  std::vector<std::size_t> aligned;
  for (const std::string& name : options.assume_aligned) {
    const auto found = std::ranges::find_if(arguments, [&](const ir::Argument& argument) {
      if (argument.kind == ir::Argument::Kind::Buffer)
        return program.buffers[argument.index].name == name;
      return program.scalars[argument.index].name == name &&
             !ir::is_float(program.scalars[argument.index].type);
    });
    if (found == arguments.end()) {
      throw Error(text("{} cannot be assumed aligned: it is no array or integer parameter",
                       printable(name)),
                  ErrorKind::Usage);
    }
    aligned.push_back(static_cast<std::size_t>(found - arguments.begin()));
  }
  ir::assume_aligned(program.module.kernels.front(), aligned);
  return std::move(program.module);
}

}  // namespace

struct Program::Contents {
  explicit Contents(basic::Unit read) : unit(std::move(read)) {}

  /// What the JIT runs. Compiling for a GPU does not wait for it.
  const ir::Program& checked() const {
    const std::lock_guard lock(mutex_);
    if (!checked_) checked_ = basic::lower(unit, {.checks = true});
    return *checked_;
  }

  basic::Unit unit;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<ir::Program> checked_;
};

Program Program::load(const std::filesystem::path& path) {
  return from_basic(read_basic(path), path);
}

Program Program::from_basic(std::string_view source, std::string name) {
  return Program(std::make_shared<const Contents>(
      basic::read(std::make_shared<const Source>(std::move(name), source))));
}

const std::vector<Diagnostic>& Program::warnings() const { return contents_->unit.warnings; }

std::string Program::metadata() const { return basic::metadata(contents_->unit); }

std::string Program::ir_text(const CompileOptions& options) const {
  return ir::to_string(gpu_module(contents_->unit, options));
}

std::string Program::bytecode(const CompileOptions& options) const {
  return cuda::to_bytecode(gpu_module(contents_->unit, options), target_of(options)).bytes;
}

std::string Program::cubin(const CompileOptions& options) const {
  return cuda::compile_cubin(gpu_module(contents_->unit, options), target_of(options));
}

Arrays Program::read_inputs(std::span<const std::string> arguments,
                            const WarningHandler& warn) const {
  return api::read_inputs(contents_->checked(), arguments, warn);
}

RunResult Program::run(Arrays inputs, const RunOptions& options) const {
  if (options.device == Device::Cpu)
    return api::run(contents_->checked(), std::move(inputs), options);
  // The checker runs what a GPU would be given.
  const basic::LowerOptions lowering{
      .checks = options.device == Device::Checker || options.gpu_checks, .for_tileiras = true};
  return api::run(basic::lower(contents_->unit, lowering), std::move(inputs), options);
}

std::string dump_basic(const std::filesystem::path& path, BasicStage stage) {
  const auto source = std::make_shared<const Source>(path, read_basic(path));
  if (stage == BasicStage::Tokens) return basic::dump_tokens(*source);
  return stage == BasicStage::Syntax ? basic::dump_ast(*source)
                                     : basic::dump_analysis(basic::read(source));
}

}  // namespace tilework
