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
#include "tilework/error.h"

namespace tilework {

namespace api {
class FrontEnd;
}

struct CompileOptions {
  std::optional<std::string> gpu_arch;  ///< Unset: device 0's, else sm_120.
  std::optional<int> num_ctas;
  /// "13.1" to "13.4". Unset: the oldest from 13.2 that the program and the architecture allow.
  std::optional<std::string> bytecode_version;
  bool checks = false;  ///< Keep the run-time checks that the CPU always makes.
  /// Parameters that every launch will pass as multiples of 16: an array's address in bytes, or an
  /// integer's value. This lets a GPU copy tiles asynchronously.
  std::vector<std::string> assume_aligned;
};

enum class Device : std::uint8_t {
  Cpu,      ///< The JIT.
  Checker,  ///< The interpreter.
  Cuda,
};

using Grid = std::array<std::int64_t, 3>;
using WarningHandler = std::function<void(const Diagnostic&)>;

struct RunOptions {
  Device device = Device::Cpu;
  bool gpu_checks = false;  ///< As CompileOptions::checks.
  /// Which of several kernels in bytecode: its name, with or without what cuTile adds to it.
  std::optional<std::string> kernel;
  std::optional<Grid> grid;
  std::optional<std::int64_t> max_steps;  ///< For the checker: the ops that one block may run.
  std::optional<int> threads;             ///< For the JIT. Unset: one for each core.
  int repeat = 1;       ///< Every launch starts from the same data, and only the first prints.
  bool random = false;  ///< Fill inputs that are not given, from a fixed seed.
  /// Receives what the program prints; unset, that goes to standard output. A GPU always prints
  /// there.
  std::function<void(std::string_view)> print;
  WarningHandler warn;
  /// Setting this, from any thread or a signal handler, ends the run with ErrorKind::Interrupted.
  const std::atomic<bool>* interrupt = nullptr;
};

struct RunResult {
  Arrays outputs;
  Arrays scalars;  ///< Each scalar parameter as it was given, inferred or drawn.
  Grid grid{};
  std::string grid_origin;  ///< Such as "one for each tile of C".
  std::string device;       ///< Such as "8 threads of znver3".
  double prepare_seconds = 0;
  std::vector<double> launch_seconds;
};

/// A program that has been read and analysed. Copies are cheap. Failures throw Error.
class Program {
 public:
  /// BASIC or Tile IR bytecode.
  static Program load(const std::filesystem::path& path);
  /// `name` is the file name that diagnostics give.
  static Program from_basic(std::string_view source, std::string name = "<source>");
  static Program from_bytecode(std::string_view bytes, const std::string& name = "<bytecode>");

  const std::vector<Diagnostic>& warnings() const;
  /// The kernel's parameters, array extents and tile shapes, as JSON.
  std::string metadata() const;

  std::string ir_text(const CompileOptions& options = {}) const;
  std::string bytecode(const CompileOptions& options = {}) const;
  /// Needs tileiras, unless the result is in the cache.
  std::string cubin(const CompileOptions& options = {}) const;

  /// Reads inputs written as NAME=NUMBER, NAME=FILE.npy or FILE.npz. A member of an archive that is
  /// no input of this program gives a warning.
  Arrays read_inputs(std::span<const std::string> arguments, const WarningHandler& warn = {},
                     const std::optional<std::string>& kernel = {}) const;
  /// Never changes an array that the caller still holds. A name may leave out its type suffix.
  RunResult run(Arrays inputs, const RunOptions& options = {}) const;

 private:
  explicit Program(std::shared_ptr<const api::FrontEnd> contents)
      : contents_(std::move(contents)) {}

  std::shared_ptr<const api::FrontEnd> contents_;
};

enum class BasicStage : std::uint8_t { Tokens, Syntax, Analysis };

/// A stage of the BASIC compiler as text. Only the stages up to that one need to succeed.
std::string dump_basic(const std::filesystem::path& path, BasicStage stage);

}  // namespace tilework
