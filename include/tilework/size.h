// Where the bytes of a file go, and what could be saved.
#pragma once

#include "tilework/inspect.h"

#pragma GCC visibility push(default)
namespace tilework::inspect {

enum class Grouping : std::uint8_t {
  File,
  Member,
  Section,
  Target,
  Kind,
  Part,
  Family,
  Kernel,
  Library
};
inline constexpr std::size_t grouping_count = 9;

std::string_view to_string(Grouping grouping);
/// Throws Error, with the words that there are, if this is none of them.
Grouping grouping_named(std::string_view word);

/// An estimate is a share of bytes that were compressed together with others.
struct Sizes {
  std::uint64_t stored = 0;    ///< In the file as it is.
  std::uint64_t unpacked = 0;  ///< Once any package is unpacked, as when a wheel is installed.
  std::uint64_t decoded = 0;   ///< With all compression undone.
  bool stored_estimated = false;
  bool unpacked_estimated = false;

  Sizes& operator+=(const Sizes& more);
};

/// The children, largest first, add up to their parent.
struct SizeGroup {
  std::string name;       ///< Kernels and families are demangled.
  bool is_label = false;  ///< The name is Tilework's, in brackets, and not the file's.
  Sizes size;
  std::uint64_t kernels = 0;
  std::vector<SizeGroup> children;
};

/// Copies of a kernel that have the same name, target and kind.
struct Duplicate {
  std::string name;  ///< As stored.
  Text target;
  Kind kind = Kind::Cubin;
  bool relocatable = false;
  /// Each is an index into the report's files, and the id of a kernel there.
  std::vector<std::pair<std::size_t, std::string>> copies;
  std::uint64_t distinct = 0;  ///< How many of them differ in their code.
  Sizes saving;                ///< Of each copy that is identical to an earlier one.
};

/// Kernels of one library and target that have different names and the same code.
struct EqualCode {
  std::vector<std::string> names;  ///< As stored.
  Text target;
  Kind kind = Kind::Cubin;
  Sizes saving;  ///< Of all but the first.
};

/// Bytes that no card loads.
struct Leftovers {
  Sizes link_inputs;   ///< `__nv_relfatbin`, in a binary that has been linked.
  Sizes device_debug;  ///< What -lineinfo, -G and -g add to GPU code.
  Sizes host_debug;    ///< The debug sections of hosts that have GPU code.
};

struct TargetSaving {
  std::string target;
  Kind kind = Kind::Cubin;
  std::uint64_t objects = 0;
  Sizes saving;  ///< The payloads, with their headers and padding.
};

/// What one of nvcc's --compress-mode settings would make of the cubins and PTX in fatbins.
struct ModeSize {
  std::string mode;
  bool all = false;  ///< With -Xfatbin=-compress-all.
  std::uint64_t bytes = 0;
  std::int64_t saving = 0;  ///< Against what they take now, once any archive is unpacked.
  bool estimated = false;
};

enum class Recompression : std::uint8_t { None, Sample, All };

/// "sample" or "all". Any other word throws Error.
Recompression recompression_named(std::string_view word);

struct SizeOptions {
  Recompression compress_modes = Recompression::None;
  bool keep_kernels = false;  ///< In the report's files.
};

class Pieces;

struct SizeReport {
  /// Nested in this order. The root is the total of all the files.
  SizeGroup group(std::span<const Grouping> by) const;
  /// What all the duplicates would save.
  Sizes duplicated() const;

  std::vector<FileReport> files;
  std::vector<TargetSaving> targets;
  std::vector<Duplicate> duplicates;  ///< The largest saving first.
  Recompression recompression = Recompression::None;
  std::vector<ModeSize> compress_modes;
  std::shared_ptr<const Pieces> pieces;
  std::vector<EqualCode> equal_code;  ///< The largest saving first.
  Leftovers leftovers;
};

/// Every byte is accounted for, so the options may have no filter.
SizeReport measure_size(Paths paths, const Options& options = {}, const SizeOptions& asked = {});

struct SizePresentation {
  std::vector<Grouping> by;  ///< Empty: by file, by a package's members and by part; or in a table
                             ///< of many, by library.
  bool json = false;
  Count top;  ///< Rows in each list. The rest become one. Unset: 20 in a table, and all in JSON.
  Count width;
};

void write_size(const SizeReport& report, const SizePresentation& presentation, const Write& write);

/// One page that needs no other file: a treemap of size, and a table of the kernels that were kept.
/// `by` nests the treemap. Empty: file, member, target, family and kernel.
void write_html(const SizeReport& report, std::span<const Grouping> by, const Write& write);

/// The same in a file. One that is there already is kept if nothing could be read, or if it is one
/// of the report's own, which throws Error.
void save_html(const SizeReport& report, std::span<const Grouping> by,
               const std::filesystem::path& path);

}  // namespace tilework::inspect
#pragma GCC visibility pop
