// Decodes and parses payloads on every thread, and delivers the results in order.
#pragma once

#include <mutex>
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
      : request_(request), table_(table), quota_(quota), triton_(std::move(triton)) {}

  /// Decides what to do with the payload at this index, whose location is in `storage`. It may
  /// also run what is waiting, so as to let go of decoded containers.
  void add(std::size_t index, const std::shared_ptr<const Storage>& storage,
           const Selector::Closest& closest);
  void run();

 private:
  struct Job;
  struct Waiting {
    std::size_t index;
    std::shared_ptr<const Storage> storage;
  };

  void read(Job& job) const;
  void deliver(Job& job);

  const Request& request_;
  ObjectTable& table_;
  Quota& quota_;
  std::optional<TritonMetadata> triton_;
  std::vector<Waiting> waiting_;
  std::uint64_t held_bytes_ = 0;
  mutable std::mutex large_payload_;
  std::atomic<bool> out_of_work_ = false;
};

}  // namespace tilework::inspect
