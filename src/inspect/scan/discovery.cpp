#include "inspect/scan/discovery.h"

#include "inspect/scan/walker.h"
#include "support/hash.h"

namespace tilework::inspect {
namespace {

void hash_file(FileReport& file, const Region& whole, const Text& expected) {
  Digest digest(Digest::Algorithm::Sha256);
  whole.stream([&](Bytes piece) {
    digest.add(piece.view());
    return true;
  });
  file.sha256 = to_hex(digest.finish());
  if (expected && to_upper(*expected) != to_upper(*file.sha256)) {
    fail("its SHA-256 is {}, which is not the one expected, so it was not read", *file.sha256);
  }
}

}  // namespace

void read_storage(FileReport& file, const std::shared_ptr<const Storage>& storage,
                  const Request& request, const Surroundings& surroundings) {
  const Options& options = request.options;
  file.size = storage->size();
  Quota quota(options, storage->size());
  ObjectTable table(file);
  const Region whole(storage, {.size = storage->size()}, quota);
  const std::optional<Fault> fault = attempt([&] {
    if (options.hash || options.expected_sha256) hash_file(file, whole, options.expected_sha256);
  });
  if (fault) {
    table.record(std::nullopt, *fault, std::nullopt);
  } else {
    Walker(file, request, surroundings, table, quota).walk_file(whole);
  }
  if (!fault && quota.interrupted())
    table.record(std::nullopt, *attempt([&] { quota.check_interrupt(); }), std::nullopt);
  if (const std::optional<Fault> change = attempt([&] { storage->require_unchanged(); }))
    table.record(std::nullopt, *change, std::nullopt);
  file.bytes_read = quota.bytes_read();
  table.close(request.parses());
}

}  // namespace tilework::inspect
