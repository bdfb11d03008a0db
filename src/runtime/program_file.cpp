#include "runtime/program_file.h"

#include <array>

#include "frontends/basic/limits.h"
#include "frontends/bytecode/format.h"
#include "frontends/bytecode/limits.h"
#include "frontends/tflite/reader.h"
#include "frontends/tosa/description.h"
#include "frontends/tosa/reader.h"
#include "frontends/tosa/scales.h"
#include "frontends/triton/limits.h"
#include "frontends/triton/reader.h"
#include "runtime/coreml/conversion.h"
#include "runtime/coreml/executable.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/json_file.h"

namespace tilework::runtime {
namespace {

enum class FileKind : std::uint8_t { Basic, Bytecode, Triton, Cpp, Tosa, Tflite, Description };

struct ProgramFile {
  FileKind kind;
  std::string content;
};

graph::Target target_of(const TosaTarget& target) {
  const std::string level = to_upper(target.level.value_or("none"));
  // The second is the reference model's spelling.
  if (level == "8K" || level == "EIGHTK") return {graph::Level::EightK, target.features};
  if (level == "NONE") return {graph::Level::None, target.features};
  refuse("the level is '{}', but must be 8k or none", printable(*target.level));
}

void check_size(const std::filesystem::path& path, std::size_t size, std::size_t limit) {
  if (size > limit)
    fail_in_file(path, text("this file is larger than the limit of {} bytes", limit));
}

bool is_model(std::string_view start) { return tosa::is_tosa(start) || tflite::is_tflite(start); }

std::string read_content(const std::filesystem::path& path) {
  InputFile file(path);
  std::string content;
  std::array<char, 65536> chunk{};
  while (const std::size_t count = file.read(chunk.data(), chunk.size())) {
    // A string that grows would hold the weights twice while it moves them.
    if (content.empty() && is_model({chunk.data(), count}))
      content.reserve(file.size().value_or(0));
    file.require_an_end(content.size() + count);
    content.append(chunk.data(), count);
    if (!is_model(content)) check_size(path, content.size(), bytecode::max_file_bytes);
  }
  return content;
}

/// A line such as "REM TOSA" has the identifier in the right place, but text has no NUL.
bool is_graph(std::string_view content) {
  return tosa::is_tosa(content) && content.find('\0') != std::string_view::npos;
}

ProgramFile read_program(const std::filesystem::path& path) {
  std::string content = read_content(path);
  if (content.starts_with(bytecode::magic)) return {FileKind::Bytecode, std::move(content)};
  if (is_graph(content)) return {FileKind::Tosa, std::move(content)};
  if (tflite::is_tflite(content) && content.find('\0') != std::string::npos)
    return {FileKind::Tflite, std::move(content)};
  if (tosa::is_description(content)) {
    check_size(path, content.size(), max_json_bytes);
    return {FileKind::Description, std::move(content)};
  }
  if (content.starts_with("ML\xEFR"))
    fail_in_file(path,
                 "this is MLIR bytecode, but TOSA must be a FlatBuffer; a .tflite file "
                 "can be given as it is");
  const std::string ending = to_upper(path.extension().string());
  if (ending == ".TFLITE")
    fail_in_file(path, "this is no TFLite model, which has TFL3 after its first 4 bytes", 4);
  if (ending == ".PT2")
    fail_in_file(path, "this is a PyTorch export; make it a .tosa file with `tilework convert`");
  if (content.starts_with("\177ELF"))
    fail_in_file(path, "this is a compiled binary, not a program; `tilework inspect` reads it");
  if (ending == ".CU") return {FileKind::Cpp};
  if (ending == ".PY")
    fail_in_file(path,
                 "this is Python; run it as `TILEWORK_TRITON=1 python FILE` or `TILEWORK_CUTILE=1 "
                 "python FILE`");
  const bool is_triton = ending == ".TTIR" || (ending != ".BAS" && triton::is_triton(content));
  check_size(path, content.size(), is_triton ? triton::max_file_bytes : basic::max_source_bytes);
  content = decoded_text(content, path);
  if (is_triton) return {FileKind::Triton, std::move(content)};
  if (const std::size_t nul = content.find('\0'); nul != std::string::npos)
    fail_in_file(path, "this is not BASIC text, nor Tile IR bytecode or TOSA: it has a NUL byte",
                 nul);
  return {FileKind::Basic, std::move(content)};
}

void refuse_tflite_options(const TosaTarget& target) {
  const char* given = target.match       ? "match"
                      : target.signature ? "signature"
                      : target.batch     ? "batch"
                                         : nullptr;
  if (given != nullptr) refuse("{} applies only to a .tflite file", option_name(given));
}

AnyProgram load_tflite(std::string content, const std::string& name, const TosaTarget& target) {
  const graph::Target offered = target_of(target);
  const std::string match = target.match.value_or("litert");
  if (match != "litert" && match != "tflite-micro")
    refuse("{} is '{}', but must be litert or tflite-micro", option_name("match"),
           printable(match));
  if (target.batch.value_or(1) < 1)
    refuse("{} is {}, but must be at least 1", option_name("batch"), *target.batch);
  const tflite::Options options{
      match == "litert" ? tflite::Runtime::LiteRt : tflite::Runtime::Micro, target.signature,
      target.batch};
  const auto read = [bytes = std::make_shared<const std::string>(std::move(content)), name,
                     options](bool as_floats) {
    return tflite::read(bytes, name, {options.runtime, options.signature, options.batch, as_floats},
                        run_briefly);
  };
  ModelFile file{.graph = read(false), .read_as_floats = [read] { return read(true); }};
  file.needs = graph::verify(file.graph, offered);
  return std::make_unique<ModelProgram>(std::move(file));
}

}  // namespace

AnyProgram load_tosa(std::string content, std::string name, bool is_path, const TosaTarget& target,
                     std::optional<tosa::Description> description) {
  const graph::Target offered = target_of(target);
  const auto bytes = std::make_shared<const std::string>(std::move(content));
  ModelFile file{.graph = tosa::read(bytes, name), .description = std::move(description)};
  file.needs = graph::verify(file.graph, offered);
  graph::mark_unsigned(file.graph);
  const std::string scales = tosa::scales_path(std::move(name));
  try {
    if (std::error_code error; is_path && std::filesystem::exists(scales, error)) {
      tosa::read_scales(std::filesystem::absolute(scales, error), *bytes, file.graph);
    } else {
      file.why_no_scales =
          is_path
              ? text("there is no {}, where `tilework convert` saves the scales", printable(scales))
              : "a model given as bytes has no saved scales";
    }
  } catch (const Error& fault) {
    file.scales_fault = fault;
  }
  return std::make_unique<ModelProgram>(std::move(file));
}

AnyProgram load_program(const std::filesystem::path& path, const TosaTarget& target) {
  if (coreml_form_of(path)) {
    refuse_tflite_options({.match = target.match, .signature = target.signature});
    ModelFile file = read_coreml(path, target.batch);
    file.needs = graph::verify(file.graph, target_of(target));
    return std::make_unique<ModelProgram>(std::move(file));
  }
  auto [kind, content] = read_program(path);
  if (kind == FileKind::Tflite) return load_tflite(std::move(content), path, target);
  refuse_tflite_options(target);
  if (kind == FileKind::Tosa) return load_tosa(std::move(content), path, true, target);
  if (kind == FileKind::Description) {
    const tosa::Description description = tosa::read_description(content, path);
    content = read_content(description.graph);
    if (is_graph(content))
      return load_tosa(std::move(content), description.graph, true, target, description);
    fail_in_file(
        description.graph,
        text("this is not a TOSA FlatBuffer{}",
             tosa::is_description(content) ? "; make one from JSON with tosa_json2fbbin" : ""));
  }
  if (target.level) refuse_without_graph(option_name("level"));
  if (!target.features.empty()) refuse_without_graph(option_name("features"));
  if (kind == FileKind::Cpp) return cpp_program(path);
  if (kind == FileKind::Triton) return triton_program(content, path);
  return kind == FileKind::Basic ? basic_program(content, path) : bytecode_program(content, path);
}

std::shared_ptr<const Source> read_basic_source(const std::filesystem::path& path) {
  const auto [kind, content] = read_program(path);
  if (kind == FileKind::Cpp) fail_in_file(path, "this is C++, and only BASIC has stages to dump");
  if (kind == FileKind::Bytecode || kind == FileKind::Triton)
    fail_in_file(path, text("this is {}, and only BASIC has stages to dump",
                            kind == FileKind::Triton ? "Triton IR" : "Tile IR bytecode"));
  if (kind != FileKind::Basic)
    refuse("only BASIC has stages to dump; `tilework show` prints a graph");
  return std::make_shared<const Source>(path, content);
}

}  // namespace tilework::runtime
