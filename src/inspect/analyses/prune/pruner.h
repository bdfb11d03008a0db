// Prunes one binary at a time, proves each result, and keeps the account.
#pragma once

#include "inspect/analyses/prune/choice.h"
#include "tilework/prune.h"

namespace tilework::inspect::pruning {

class Pruner {
 public:
  /// Throws Error for a card that is not known.
  Pruner(const std::vector<std::string>& keep, const Options& options, PruneResult& result);

  const Options& options() const { return options_; }
  /// The smaller content, or null if it stays as it is. `name` is empty for the input itself, and
  /// then damage and a format that is not rewritten are errors.
  std::shared_ptr<const Storage> prune(const std::shared_ptr<const Storage>& storage,
                                       const std::string& name);
  /// Throws Error if some card has had no code.
  void require_code() const;

 private:
  std::vector<Machine> machines_;
  std::vector<bool> served_;
  const Options& options_;
  PruneResult& result_;
};

}  // namespace tilework::inspect::pruning
