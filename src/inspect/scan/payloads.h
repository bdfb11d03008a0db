// Decodes and parses payloads on every thread, and delivers the results in order.
#pragma once

#include <map>
#include <mutex>

#include "inspect/io/region.h"
#include "inspect/io/storage.h"
#include "inspect/report/selector.h"
#include "inspect/scan/object_table.h"
#include "inspect/scan/triton_cache.h"

namespace tilework::inspect {

/// What is asked of every file.
struct Request {
  const Options& options;
  const Selector& selector;
  const Visitor& visitor;

  bool parses() const { return options.kernels || selector.filters_kernels(); }
  bool decodes() const { return parses() || options.hash || visitor.payload || visitor.prepare; }
};

class PayloadQueue {
 public:
  PayloadQueue(const Request& request, ObjectTable& table, Quota& quota,
               std::optional<TritonMetadata> triton)
      : request_(request), table_(table), quota_(quota) {
    if (triton) triton_.emplace("", std::move(*triton));
  }

  /// Takes note of an archive's member that may describe a payload, before or after it.
  void add_companion(const std::string& member, const Region& content);

  /// Decides what to do with the payload at this index, whose location is in `storage`. It may
  /// also run what is waiting, so as to let go of decoded containers. `member` is the name of the
  /// archive's member that the payload is, if any.
  void add(std::size_t index, const std::shared_ptr<const Storage>& storage,
           const Selector::Closest& closest, const Text& member);
  void run();

 private:
  struct Job;
  struct Waiting {
    std::size_t index;
    std::shared_ptr<const Storage> storage;
    std::string stem;
  };

  void read(Job& job) const;
  void deliver(Job& job);

  const Request& request_;
  ObjectTable& table_;
  Quota& quota_;
  /// By a member's name without its extension, which is empty for the file itself.
  std::map<std::string, TritonMetadata> triton_;
  std::vector<Waiting> waiting_;
  std::uint64_t held_bytes_ = 0;
  mutable std::mutex large_payload_;
  std::atomic<bool> out_of_work_ = false;
};

}  // namespace tilework::inspect
