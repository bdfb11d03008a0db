#include "tilework/program.h"

#include "api/front_end.h"
#include "api/run.h"
#include "basic/basic.h"
#include "basic/limits.h"
#include "bytecode/format.h"
#include "bytecode/limits.h"
#include "bytecode/reader.h"
#include "cuda/gpu.h"
#include "cuda/tileiras.h"
#include "ir/printer.h"
#include "support/files.h"

namespace tilework {
namespace {

/// A file's kind comes from its content. It is read once, since it may be a pipe.
std::string read_program(const std::filesystem::path& path) {
  std::string content = read_file(path, bytecode::max_file_bytes);
  if (content.starts_with(bytecode::magic)) return content;
  if (content.size() > basic::max_source_bytes)
    fail_in_file(path,
                 text("this file is larger than the limit of {} bytes", basic::max_source_bytes));
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    fail_in_file(path, "this file is UTF-16; save it as UTF-8");
  }
  if (const std::size_t nul = content.find('\0'); nul != std::string::npos) {
    fail_in_file(path, "this is not BASIC text, nor Tile IR bytecode: it has a NUL byte", nul);
  }
  return content;
}

ir::Version parse_version(const std::string& written) {
  for (auto minor = static_cast<int>(ir::oldest_version);
       minor <= static_cast<int>(ir::newest_version); ++minor) {
    if (to_string(static_cast<ir::Version>(minor)) == written)
      return static_cast<ir::Version>(minor);
  }
  throw Error(text("the bytecode version is '{}', but must be from {} to {}", printable(written),
                   to_string(ir::oldest_version), to_string(ir::newest_version)),
              ErrorKind::Usage);
}

cuda::Target target_of(const CompileOptions& options) {
  cuda::Target target{options.gpu_arch ? *options.gpu_arch : cuda::detect_architecture(),
                      options.num_ctas};
  if (options.bytecode_version) target.version = parse_version(*options.bytecode_version);
  return target;
}

}  // namespace

Program Program::load(const std::filesystem::path& path) {
  const std::string content = read_program(path);
  return content.starts_with(bytecode::magic) ? from_bytecode(content, path)
                                              : from_basic(content, path);
}

Program Program::from_basic(std::string_view source, std::string name) {
  return Program(api::basic_front_end(std::make_shared<const Source>(std::move(name), source)));
}

Program Program::from_bytecode(std::string_view bytes, const std::string& name) {
  return Program(api::bytecode_front_end(bytecode::read(Bytes(bytes), name).module));
}

const std::vector<Diagnostic>& Program::warnings() const { return contents_->warnings; }

std::string Program::metadata() const { return contents_->metadata(); }

std::string Program::ir_text(const CompileOptions& options) const {
  return ir::to_string(contents_->module(options));
}

std::string Program::bytecode(const CompileOptions& options) const {
  return cuda::to_bytecode(contents_->module(options), target_of(options)).bytes;
}

std::string Program::cubin(const CompileOptions& options) const {
  return cuda::compile_cubin(contents_->module(options), target_of(options));
}

Arrays Program::read_inputs(std::span<const std::string> arguments, const WarningHandler& warn,
                            const std::optional<std::string>& kernel) const {
  return contents_->read_inputs(arguments, warn, kernel);
}

RunResult Program::run(Arrays inputs, const RunOptions& options) const {
  api::check_options(options);
  return contents_->run(std::move(inputs), options);
}

std::string dump_basic(const std::filesystem::path& path, BasicStage stage) {
  const std::string content = read_program(path);
  if (content.starts_with(bytecode::magic))
    fail_in_file(path, "this is Tile IR bytecode, and the --dump flags are for BASIC");
  const auto source = std::make_shared<const Source>(path, content);
  if (stage == BasicStage::Tokens) return basic::dump_tokens(*source);
  return stage == BasicStage::Syntax ? basic::dump_ast(*source)
                                     : basic::dump_analysis(basic::read(source));
}

}  // namespace tilework
