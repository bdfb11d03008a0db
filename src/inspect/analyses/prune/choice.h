// One binary, read whole, and which of its images the kept cards need.
#pragma once

#include <map>
#include <unordered_set>

#include "inspect/analyses/audit/loading.h"
#include "inspect/io/storage.h"
#include "inspect/report/places.h"

namespace tilework::inspect::pruning {

using audit::Machine;

class Binary {
 public:
  Binary(std::shared_ptr<const Storage> storage, std::span<const Machine> machines,
         const Options& options);

  const std::shared_ptr<const Storage>& storage() const { return storage_; }
  const FileReport& report() const { return report_; }
  const Places& places() const { return *places_; }
  /// Null stands for the file.
  std::span<const Object* const> children(const Object* parent) const;

  bool is_unwanted(const Object& payload) const { return unwanted_.contains(&payload); }
  /// Whether there is any code for the machine at this index.
  bool serves(std::size_t machine) const { return served_[machine]; }
  /// How many kernels `audit` would find with no code for it.
  std::uint64_t lacks(std::size_t machine) const { return lacking_[machine]; }

  /// For each container from which some machine takes anything: what each takes, by its digest.
  const std::vector<std::pair<const Object*, std::string>>& loads() const { return loads_; }

 private:
  void choose(std::span<const audit::Container> containers, const Machine& machine,
              std::size_t index, std::map<const audit::Container*, std::string>& loads);

  std::shared_ptr<const Storage> storage_;
  FileReport report_;
  std::optional<Places> places_;
  std::unordered_map<std::string_view, std::vector<const Object*>> children_;
  std::unordered_set<const Object*> unwanted_;
  std::vector<bool> served_;
  std::vector<std::uint64_t> lacking_;
  std::vector<std::pair<const Object*, std::string>> loads_;
};

}  // namespace tilework::inspect::pruning
