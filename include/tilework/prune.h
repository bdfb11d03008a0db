// Copying binaries without the GPU code that given cards would never load. docs/prune.md has the
// rules.
#pragma once

#include "tilework/inspect.h"

#pragma GCC visibility push(default)
namespace tilework::inspect {

struct PrunedFile {
  std::string name;  ///< Within the folder or the wheel. Empty for the input itself.
  std::uint64_t before = 0, after = 0;
};

/// Code for other cards that could not safely be removed.
struct UnprunedCode {
  std::string name;  ///< As for a PrunedFile.
  std::uint64_t payloads = 0, bytes = 0;
  std::string reason;
};

struct PruneResult {
  std::filesystem::path input, output;
  std::vector<std::string> cards;
  std::uint64_t before = 0, after = 0;  ///< The size of the file, or of all that the folder holds.
  std::vector<PrunedFile> pruned;       ///< The largest saving first.
  std::vector<UnprunedCode> left;       ///< The largest first.
  Outcome outcome;                      ///< Only warnings.
};

/// `keep` names cards or targets, as audit's `runs_on` does. A file's `output` may be a folder to
/// put it in. The input is never changed. If anything is wrong, such as a card that has no code in
/// the input, this throws Error and writes nothing.
PruneResult prune(const std::filesystem::path& input, const std::filesystem::path& output,
                  const std::vector<std::string>& keep, const Options& options = {});

struct PrunePresentation {
  bool json = false;
  std::uint64_t top = 10;  ///< The rows of each table. JSON has them all.
  Count width;
};

void write_prune(const PruneResult& result, const PrunePresentation& presentation,
                 const Write& write);

}  // namespace tilework::inspect
#pragma GCC visibility pop
