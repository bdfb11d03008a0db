// A gate for CI: whether GPU code runs on given cards and drivers, and keeps within budgets.
// docs/audit.md gives the rules. A wrong policy throws Error; a failed check does not.
#pragma once

#include "tilework/inspect.h"

#pragma GCC visibility push(default)
namespace tilework::inspect::audit {

enum class Check : std::uint8_t {
  Coverage,  ///< Whether there was code to check, and all of it was read.
  RunsOn,
  Driver,
  Registers,
  Spills,
  Shared,
  Stack,
  CodeSize,
  Occupancy,
  FileSize,
};

/// Why a check could not be made.
enum class Gap : std::uint8_t {
  Damage,
  Unread,      ///< Code is hidden, or in a form that is not known.
  NoCode,      ///< There is no kernel to check.
  LinkInput,   ///< There is only code that has yet to be linked.
  Uncompiled,  ///< There is no machine code to hold to a budget.
  Fact,        ///< The machine code does not state the value.
  Version,     ///< A version is missing, or is newer than Tilework's tables.
  Unmatched,   ///< A rule applies to no kernel.
};

/// For each kernel.
struct Budgets {
  Count max_registers;
  Count max_spills;
  Count max_shared;  ///< Static bytes less the system's reserve, and any that Triton's metadata
                     ///< states.
  Count max_stack;
  Count max_code_size;
  Count min_occupancy;  ///< In percent.
};

/// Something is in scope if it passes every part that is not empty.
struct Scope {
  Text kernel;  ///< An RE2 pattern, looked for in the stored and the demangled name.
  /// As in a Filter, or names of cards; sm_90 stands for sm_90a too. They are compared with the
  /// card for RunsOn and Driver, and otherwise with the kernel's target; a card's name also matches
  /// the image that the card would load.
  std::vector<std::string> targets;
  Text member;         ///< A shell pattern for whole parts of the path and member names.
  std::string origin;  ///< Where this was written, for messages.
};

struct Rule {
  Scope scope;
  Budgets budgets;
};

struct Waiver {
  Scope scope;
  std::vector<Check> checks;  ///< Empty: all but Coverage.
  std::string reason;
};

struct Policy {
  std::vector<std::string> runs_on;  ///< Such as sm_90, gfx90a:xnack+, H100 or "RX 7900 XTX".
  bool require_native = false;       ///< Code that the driver must compile does not count.
  Text driver;                       ///< NVIDIA's, such as 12.4, 550 or 550.54.14.
  Budgets budgets;
  /// Each budget of a kernel comes from the last matching rule that sets it, or else `budgets`.
  std::vector<Rule> rules;
  Count max_size;  ///< Of each file.
  /// No kernel may be worse than in the baseline, lose a card or need a newer driver. This is
  /// implied if there is a baseline and nothing else to check.
  bool no_regressions = false;
  bool waive_single_arch = false;  ///< Containers with code for just one architecture.
  std::vector<Waiver> waivers;
  std::vector<Gap> allow;      ///< These are counted, but do not fail.
  bool allow_unknown = false;  ///< The same for every gap but Damage.
};

/// Reads a budget file, which is TOML. An Error has the line and column of each mistake.
Policy load_policy(const std::filesystem::path& path);
Policy parse_policy(std::string_view toml, const std::string& file_name);

enum class Status : std::uint8_t {
  Failed,
  Existing,  ///< No worse than in the baseline.
  Waived,
  Allowed,
  Optional,  ///< A variant for another card. There is one such finding for each container.
};

/// Why a kernel does not run on a card.
enum class Cause : std::uint8_t {
  NoCode,        ///< Nothing in its library is for the card.
  NoVersion,     ///< The library has code for the card, but not this kernel.
  CannotLaunch,  ///< It loads, but needs more registers or shared memory than the card has.
};

struct Finding {
  Check check = Check::Coverage;
  Status status = Status::Failed;
  std::optional<Gap> gap;  ///< Unset if the check was made, and was not met.
  std::string message;     ///< Findings with the same cause have the same one.
  Text path, member;
  Text object_id;  ///< For RunsOn and Driver, the container.
  Text kernel_id;
  Text name;    ///< The kernel's, as stored.
  Text target;  ///< For RunsOn and Driver, the card's.
  Count value, limit, baseline;
  Text waiver;                 ///< Its reason.
  std::optional<Cause> cause;  ///< For RunsOn.
};

/// From best to worst.
enum class Runs : std::uint8_t { Native, Jit, Unknown, No };

struct OldestDriver {
  Text cuda, driver;    ///< Such as 12.4 and 550.54.14. Unset if that is not known.
  std::string because;  ///< What decides it, such as "PTX ISA 8.4".
};

/// A file, a member of a package, or all the bare GPU code that lies among those.
struct LibraryVerdict {
  std::string path;
  Text member;
  Runs runs = Runs::No;
  std::optional<Cause> cause;  ///< The first of those of its failures.
  std::uint64_t native = 0, jit = 0, unknown = 0, failing = 0, waived = 0, optional = 0;
};

struct Verdict {
  std::string card;      ///< As it was asked for.
  std::string target;    ///< On AMD, with the features that the card is taken to have.
  bool implied = false;  ///< By the driver or the baseline. Its counts are of what they ask about.
  Runs runs = Runs::No;  ///< The worst of the kernels that are not waived.
  /// Each kernel counts once for each container that has it.
  std::uint64_t native = 0, jit = 0, unknown = 0, failing = 0, waived = 0;
  std::optional<OldestDriver> oldest_driver;  ///< For the kernels that have an image. NVIDIA only.
  std::uint64_t optional = 0;                 ///< Variants for other cards.
  std::vector<LibraryVerdict> libraries;
};

struct Result {
  std::vector<FileReport> files;  ///< Without their targets, objects and kernels.
  std::vector<Verdict> targets;
  std::uint64_t budgeted_kernels = 0;  ///< Those held to a budget or compared with the baseline.
  std::vector<Finding> findings;       ///< Failures first, and the worst first among their like.
  std::vector<std::string> notes;      ///< What was left out on purpose.
  std::vector<std::string> warnings;   ///< Waivers that waive nothing.

  std::uint64_t count(Status status) const;
  bool passed() const { return count(Status::Failed) == 0; }
};

/// Any path may be a saved report. With a baseline, only regressions fail.
Result run(Paths paths, const Policy& policy, const Options& options = {}, Paths baseline = {});
/// The reports must have their kernels.
Result judge(std::span<const FileReport> files, const Policy& policy,
             std::span<const FileReport> baseline = {});

struct Style {
  bool json = false;       ///< JSON has every finding.
  bool demangle = false;   ///< Add demangled names to JSON. Tables always have them.
  bool all = false;        ///< List the findings that do not fail too, and not just their counts.
  std::uint64_t top = 10;  ///< The rows of each list.
  Count width;
};

void write(const Result& result, const Style& style, const Write& write);
/// What to tell a person besides: the warnings, and whether the audit failed.
Outcome outcome_of(const Result& result);

/// Puts what `flags` sets over `policy`. Its lists of rules, waivers and gaps are added.
Policy overridden(Policy policy, const Policy& flags);

std::string_view to_string(Check check);
std::string_view to_string(Gap gap);
std::string_view to_string(Status status);
std::string_view to_string(Runs runs);
std::string_view to_string(Cause cause);
/// Each throws Error, with the words that there are, if this is none of them.
Check check_named(std::string_view word);
Gap gap_named(std::string_view word);

}  // namespace tilework::inspect::audit
#pragma GCC visibility pop
