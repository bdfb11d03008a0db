// Listing the GPU code in binaries. A wrong request throws Error. A damaged or unreadable file does
// not: its report says what is wrong, and holds whatever could be read.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <span>

#include "tilework/error.h"
#include "tilework/report.h"

#pragma GCC visibility push(default)
namespace tilework::inspect {

/// Each applies to one file.
struct Limits {
  std::uint64_t object_bytes = std::uint64_t{512} << 20;  ///< A payload or table held in memory.
  Count decoded_bytes;  ///< In all. Unset: 3 GiB and 100 times the file's size.
  Count work;           ///< Bytes parsed and reported. Unset: 4 GiB and 16 times the file's size.
  std::uint64_t objects = 250'000;
  int depth = 8;
};

/// Something is selected if it passes every filter that is not empty.
struct Filter {
  std::vector<std::string> targets;  ///< Such as sm_90, gfx90a or sm_1*.
  std::vector<std::string> kinds;    ///< Such as cubin or ptx.
  std::vector<std::string> ids;      ///< Of kernels, or of objects with all that they hold.
  Text name;  ///< An RE2 pattern, looked for in the stored and the demangled name.
};

/// What a binary does not say, and occupancy depends on.
struct Launch {
  Count block_threads;  ///< For kernels that do not require a size.
  std::uint64_t dynamic_shared_bytes = 0;
};

struct Progress {
  std::string_view path;
  std::string_view stage;  ///< Such as "unpacking" or "reading".
  std::uint64_t done = 0;  ///< In bytes, of this stage.
  std::uint64_t total = 0;
};

struct Options {
  bool kernels = false;    ///< Without this, the result is the inventory.
  bool functions = false;  ///< List device functions among the kernels.
  bool hash = false;
  bool fingerprints = false;  ///< Of each kernel.
  Text expected_sha256;       ///< A file with any other digest is refused.
  Filter filter;
  Limits limits;
  Launch launch;
  std::optional<int> threads;  ///< Unset: one for each core.
  /// Setting this, from any thread or a signal handler, ends the work with a partial report.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called often, on any thread, and perhaps on several at once.
  std::function<void(const Progress&)> progress;
};

using Paths = std::span<const std::filesystem::path>;

/// One report for each file. A folder stands for the files under it, in order of their paths.
std::vector<FileReport> read_files(Paths paths, const Options& options = {});
FileReport read_bytes(std::string_view bytes, const Options& options = {});

/// Receives a report piece by piece, in order and one call at a time. Any member may be unset.
struct Visitor {
  std::function<void(const std::string& path)> begin;
  /// The selected kernels of one payload.
  std::function<void(std::vector<Kernel>&& kernels)> kernels;
  /// Work worth doing in parallel, on each payload that has been decoded. This alone is called on
  /// any thread and in any order. What it returns, if anything, is called in order.
  std::function<std::function<void()>(const Object& object, std::string_view bytes,
                                      std::span<const Kernel> kernels)>
      prepare;
  /// The decoded bytes of each selected payload that has any. With a filter on kernels, only those
  /// that hold a selected kernel.
  std::function<void(const Object& object, std::string_view bytes)> payload;
  /// Everything but the kernels.
  std::function<void(FileReport&& file)> end;
  bool saves_memory = false;  ///< Payloads of over 32 MiB are decoded one at a time.
};

/// As read_files, in memory that does not grow with the number of kernels.
void visit_files(Paths paths, const Options& options, const Visitor& visitor);

enum class View : std::uint8_t { Summary, Objects, Kernels, Ptx };
enum class Format : std::uint8_t { Plain, Json, Csv };

struct Presentation {
  View view = View::Summary;
  Format format = Format::Plain;
  std::vector<std::string> fields;  ///< Columns. Empty: the usual ones, or all for CSV and JSON.
  /// A field. Numbers come largest first and text in order; a suffix :asc or :desc overrides that.
  Text sort;
  std::uint64_t skip = 0;
  Count top;
  bool demangle = false;  ///< Add demangled names to CSV and JSON. Tables always have them.
  Count width;            ///< The columns that a table should fit in.
};

struct Outcome {
  /// What a person should be told besides the result: errors, and warnings of partial coverage.
  std::vector<Diagnostic> diagnostics;
  bool failed = false;        ///< Something was damaged, unreadable or past a limit.
  std::uint64_t written = 0;  ///< Rows, or extracted files.
};

/// Takes output in pieces.
using Write = std::function<void(std::string_view)>;

/// What `tilework inspect` prints.
Outcome write_report(Paths paths, const Options& options, const Presentation& presentation,
                     const Write& write);

/// What to tell a person of files that were read with these options.
Outcome outcome_of(std::span<const FileReport> files, const Options& options = {});

/// Writes each selected payload as a file in `folder`, and tells `wrote` of it.
Outcome extract(Paths paths, const std::filesystem::path& folder, const Options& options = {},
                const std::function<void(const std::filesystem::path&)>& wrote = {});

/// A C++ name without its return type. Any other name is returned as it is.
std::string demangle(std::string_view name);

}  // namespace tilework::inspect
#pragma GCC visibility pop
