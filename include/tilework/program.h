// Loading, compiling and running a program.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilework/array.h"
#include "tilework/check.h"
#include "tilework/coreml.h"
#include "tilework/error.h"
#include "tilework/tosa.h"

#pragma GCC visibility push(default)
namespace tilework {

struct CompileOptions {
  std::optional<std::string> gpu_arch;  ///< Unset: device 0's, else sm_120.
  std::optional<int> num_ctas;
  /// "13.1" to "13.5". Unset: the oldest from 13.2 that the program and the architecture allow.
  std::optional<std::string> bytecode_version;
  /// The run-time checks of BASIC and of a graph. Bytecode has only the asserts that are in it.
  bool checks = true;
  /// Parameters that every launch will pass as multiples of 16: an array's address in bytes, or an
  /// integer's value. This lets a GPU copy tiles asynchronously.
  std::vector<std::string> assume_aligned;
  const std::atomic<bool>* interrupt = nullptr;  ///< As RunOptions::interrupt.
};

enum class CodeFormat : std::uint8_t { Bytecode, Cubin };

enum class Device : std::uint8_t {
  Cpu,      ///< The JIT.
  Checker,  ///< The interpreter.
  Cuda,
};

using Grid = std::array<std::int64_t, 3>;
using WarningHandler = std::function<void(const Diagnostic&)>;

struct RunOptions {
  Device device = Device::Cpu;
  /// As CompileOptions::checks. The checker always has them, as does BASIC on the JIT.
  bool checks = true;
  /// Which of several kernels in bytecode: its name, with or without what cuTile adds to it.
  std::optional<std::string> kernel;
  std::optional<Grid> grid;
  /// For the checker: the ops that one block may run, and the trips of a graph's while loop.
  std::optional<std::int64_t> max_steps;
  CheckOptions checker;
  std::optional<int> threads;  ///< For the JIT. Unset: one for each core.
  /// For the JIT: the most that it may use, such as "avx2". Unset: the level in
  /// TILEWORK_CPU_FEATURES, or else all that the processor has.
  std::optional<std::string> cpu_features;
  int repeat = 1;       ///< Every launch starts from the same data, and only the first prints.
  bool random = false;  ///< Fill inputs that are not given, from a fixed seed.
  /// Receives what the program prints; unset, that goes to standard output. A GPU always prints
  /// there.
  std::function<void(std::string_view)> print;
  WarningHandler warn;
  /// Setting this, from any thread or a signal handler, ends the run with ErrorKind::Interrupted.
  const std::atomic<bool>* interrupt = nullptr;
  GraphOptions graph;
  std::uintptr_t stream = 0;  ///< For a GPU: the CUstream that all of the run's work goes on.
};

struct RunResult {
  Arrays outputs;
  Arrays scalars;  ///< Each scalar parameter as it was given, inferred or drawn.
  Grid grid{};
  std::string grid_origin;  ///< Such as "one for each tile of C".
  std::string device;       ///< Such as "8 threads of znver3 with avx2".
  double prepare_seconds = 0;
  std::vector<double> launch_seconds;  ///< For each repeat.
  std::optional<GraphReport> graph;    ///< For a TOSA graph, which has no grid.
};

/// A program that has been read and analysed. Copies are cheap, and any number of threads may use
/// one at once. Failures throw Error, also for an option that does not apply to its kind.
class Program {
 public:
  /// BASIC, Tile IR bytecode, Triton IR, CUDA Tile C++, a TFLite model, a Core ML model that
  /// Tilework wrote, a TOSA graph, or the TOSA reference model's desc.json.
  static Program load(const std::filesystem::path& path, const TosaTarget& target = {});
  /// `name` is the file name that diagnostics give.
  static Program from_basic(std::string_view source, std::string name = "<source>");
  static Program from_bytecode(std::string_view bytes, const std::string& name = "<bytecode>");
  static Program from_tosa(std::string bytes, std::string name = "<graph>",
                           const TosaTarget& target = {});

  bool is_graph() const;
  bool is_bytecode() const;
  /// BASIC with no statement, or bytecode with no kernel.
  bool is_empty() const;
  const std::vector<Diagnostic>& warnings() const;
  /// As JSON: the kernel's parameters, array extents and tile shapes, or a graph's buffers, kernels
  /// and steps.
  std::string metadata(const CompileOptions& options = {}) const;

  /// A graph's operators, or else `ir_text`.
  std::string listing(const CompileOptions& options = {}) const;
  std::string ir_text(const CompileOptions& options = {}) const;
  /// What the JIT fuses, copies, packs and runs lane by lane, for each line of the source. Of the
  /// options, `checks`, `kernel` and `cpu_features` apply.
  std::string plan(const RunOptions& options = {}) const;
  std::string bytecode(const CompileOptions& options = {}) const;
  /// Needs tileiras, unless the result is in the cache.
  std::string cubin(const CompileOptions& options = {}) const;
  /// For a graph, in place of those two: writes a file for each distinct kernel, the constants and
  /// the metadata. It replaces only a folder that it wrote. Returns the kernels' paths.
  std::vector<std::filesystem::path> compile_folder(const std::filesystem::path& folder,
                                                    CodeFormat format,
                                                    const CompileOptions& options = {}) const;
  /// Writes a graph as a TOSA 1.0 file. The scales of inputs and outputs go in its name + ".json".
  TosaPorts to_tosa(const std::filesystem::path& path) const;
  /// Writes a graph as a Core ML ML Program, in the form that the path's extension names.
  CoreMlReport to_coreml(const std::filesystem::path& path,
                         const CoreMlOptions& options = {}) const;

  /// The name of a graph's input, from its place.
  const std::string& input_name(std::size_t position) const;
  /// Those of a graph's outputs, in its order.
  std::vector<std::string> output_names() const;
  /// Reads inputs written as NAME=NUMBER, NAME=FILE.npy or FILE.npz, and a graph's in order as
  /// FILE.npy. A member of an archive that is no input of this program gives a warning, or an
  /// error if it may be meant for an input or a variable that is not given, or for an OUTPUT.
  Arrays read_inputs(std::span<const std::string> arguments, const WarningHandler& warn = {},
                     const std::optional<std::string>& kernel = {}) const;
  /// Never changes a host array that the caller still holds; see Array::on_gpu for others, which
  /// may also name outputs. A BASIC name may leave out its type suffix. A graph's variables may be
  /// among the inputs. Its code and memory are kept for the next run.
  RunResult run(Arrays inputs, const RunOptions& options = {}) const;

 private:
  struct Contents;
  explicit Program(Contents contents);

  std::shared_ptr<const Contents> contents_;
};

enum class BasicStage : std::uint8_t { Tokens, Syntax, Analysis };

/// A stage of the BASIC compiler as text. Only the stages up to that one need to succeed.
std::string dump_basic(const std::filesystem::path& path, BasicStage stage);

}  // namespace tilework
#pragma GCC visibility pop
