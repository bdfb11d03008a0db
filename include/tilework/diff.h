// What changed in the kernels from one build to another.
#pragma once

#include "tilework/inspect.h"

#pragma GCC visibility push(default)
namespace tilework::inspect {

/// What is compared. Most are the fields of Kernel that have these names.
enum class Fact : std::uint8_t {
  Spills,
  VgprSpills,
  SgprSpills,
  DynamicStack,
  Occupancy,   ///< The resident warps, and what limits them.
  Parameters,  ///< The offset, size and type of each that the caller passes.
  Signature,   ///< The C++ types of the parameters, which are part of the name.
  PrivateBytes,
  FrameBytes,
  Registers,
  Vgpr,
  Agpr,
  Sgpr,
  SharedBytes,
  LaunchSharedBytes,
  CodeBytes,
  VirtualRegisters,  ///< The total that PTX declares.
  ParameterBytes,
  HiddenParameters,
  ConstantBytes,
  Barriers,
  RegisterLimit,
  Launch,
  Instructions,  ///< The bytes of its machine code, if those are compared.
  Dependencies,  ///< With those, the device functions and the data that it may use.
};

enum class Direction : std::uint8_t {
  Worse,
  Unknown,  ///< The fact was known, and no longer is.
  Neutral,  ///< Neither better nor worse, or newly known.
  Better,
};

struct FactChange {
  Fact fact = Fact::Spills;
  Direction direction = Direction::Neutral;
  /// Occupancy is in percent, and a truth is 0 or 1. For the parameters, the signature and the
  /// launch, see the kernels themselves.
  Count before, after;
};

enum class Presence : std::uint8_t { Both, Added, Removed };

struct KernelPlace {
  std::size_t file = 0;    ///< Among its side's files.
  std::size_t kernel = 0;  ///< Among that file's kernels.
  Text member;             ///< Of an archive.
};

/// Spills are all accesses to local memory or scratch, and are not counted as loads or stores.
struct InstructionMix {
  std::uint64_t total = 0, loads = 0, stores = 0, spills = 0, tensor = 0;
};

struct InstructionHunk {
  std::uint64_t before = 0,
                after = 0;         ///< The number of its first instruction on each side, from 1.
  std::vector<std::string> lines;  ///< Each starts with a space, - or +.
};

struct InstructionDiff {
  InstructionMix before, after;
  /// Empty if only registers, addresses, constants or scheduling hints differ.
  std::vector<InstructionHunk> hunks;
};

struct KernelDiff {
  Presence presence = Presence::Both;
  bool whole_target = false;  ///< It came or went with all of its target.
  bool uncertain = false;     ///< The side that lacks it was not read whole, and so may have it.
  std::optional<KernelPlace> before, after;
  std::vector<FactChange> changes;  ///< The worst first.
  std::optional<InstructionDiff> instructions;
};

struct DiffCounts {
  std::uint64_t added = 0, removed = 0, changed = 0, unchanged = 0;
};

struct TargetTotals {
  std::uint64_t objects = 0;
  std::uint64_t encoded_bytes = 0;
  Count kernels = 0;     ///< Unknown if no object could be opened.
  Count code_bytes = 0;  ///< Unknown if that of any kernel is.
};

/// The payloads of one kind for one target.
struct TargetDiff {
  Text target;
  Kind kind = Kind::Cubin;
  bool relocatable = false;
  Presence presence = Presence::Both;
  bool uncertain = false;  ///< As for a kernel.
  std::optional<TargetTotals> before, after;
  DiffCounts counts;
};

struct DiffSide {
  const Kernel& operator[](const KernelPlace& place) const {
    return files[place.file].kernels[place.kernel];
  }

  std::vector<FileReport> files;
  std::uint64_t size = 0;  ///< Of all the files.
  std::uint64_t kernels = 0;
  /// What was not read, apart from what the filters left out. Each starts with a file's path.
  std::vector<std::string> gaps;
};

struct Diff {
  DiffSide before, after;
  DiffCounts counts;
  std::vector<TargetDiff> targets;
  /// Those that differ, the worst first. Those of whole targets come last.
  std::vector<KernelDiff> kernels;
  /// It has failed if either side is damaged or was only partly read, or nothing was compared.
  Outcome outcome;
  bool compares_code = false;
};

struct DiffOptions {
  bool allow_partial = false;  ///< Only damage fails the outcome, and the rest become warnings.
  /// A kernel whose machine code differs is changed, and diff_files disassembles it.
  bool instructions = false;
  Count most_disassembled;  ///< Only the first so many of the diff's kernels.
};

/// Each path may be a binary, a folder or a saved report. Throws Error if one cannot be opened.
Diff diff_files(Paths before, Paths after, const Options& options = {},
                const DiffOptions& asked = {});
/// For reports that have their kernels. `filter` is the one that they were read with.
Diff diff_reports(std::vector<FileReport> before, std::vector<FileReport> after,
                  const Filter& filter = {}, const DiffOptions& asked = {});

enum class DiffFormat : std::uint8_t { Plain, Json, Markdown };

struct DiffPresentation {
  DiffFormat format = DiffFormat::Plain;
  Count top;  ///< Kernels. Markdown also stops at the size of a comment on GitHub.
  Count width;
};

void write_diff(const Diff& diff, const DiffPresentation& presentation, const Write& write);

/// The words that JSON uses.
std::string_view to_string(Fact fact);
std::string_view to_string(Direction direction);

}  // namespace tilework::inspect
#pragma GCC visibility pop
