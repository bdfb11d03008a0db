// A libFuzzer target for rewriting binaries. Whatever is written must read cleanly.
#include "fuzzing.h"
#include "inspect/analyses/prune/pruner.h"
#include "inspect/io/quota.h"

void tilework::fuzz(std::string_view input) {
  using namespace inspect;
  const Options options{
      .limits = {.object_bytes = 4 << 20, .decoded_bytes = 8 << 20, .work = 64 << 20}};
  PruneResult result;
  pruning::Pruner pruner({"H100", "gfx1100"}, options, result);
  std::shared_ptr<const Storage> smaller;
  attempt([&] { smaller = pruner.prune(std::make_shared<Storage>(input), "member"); });
  if (!smaller) return;
  require(read_bytes(smaller->read(0, smaller->size(), nullptr), options).errors.empty());
}
