#include "inspect/scan/payloads.h"

#include <utility>

#include "inspect/formats/amd/code_object.h"
#include "inspect/formats/elf.h"
#include "inspect/formats/fingerprints.h"
#include "inspect/formats/nvidia/cubin.h"
#include "inspect/formats/nvidia/ptx.h"
#include "inspect/formats/nvidia/tile_ir.h"
#include "inspect/io/codecs.h"
#include "inspect/io/progress_counter.h"
#include "inspect/io/threads.h"
#include "inspect/report/occupancy/occupancy.h"
#include "inspect/report/traits.h"
#include "support/hash.h"
#include "support/unicode.h"
#include "targets/names.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t max_held_bytes = std::uint64_t{32} << 20;
/// Jobs in flight for each thread. Many keep the threads busy behind one large payload, but those
/// that carry their decoded bytes cost memory.
constexpr std::size_t light_jobs = 32;
constexpr std::size_t heavy_jobs = 2;

std::string stem_of(const std::string& member) { return member.substr(0, member.rfind('.')); }

using Reader = void (*)(PayloadFacts&);

Reader reader_of(Kind kind) {
  switch (kind) {
    case Kind::Cubin: return read_cubin;
    case Kind::Ptx: return read_ptx;
    case Kind::TileIr: return read_tile_ir;
    case Kind::CodeObject: return read_code_object;
    default: return nullptr;
  }
}

/// Settles the object's target, now that the payload has given its own.
void compare_targets(PayloadFacts& facts) {
  Object& object = facts.object;
  Consistency& consistency = object.target_consistency;
  const bool stated_outside = object.bundle_id || object.metadata_location;
  if (consistency == Consistency::Conflict) return;
  if (!object.target || !object.payload_target || !stated_outside) {
    if (!object.target) object.target = object.payload_target;
    consistency = object.target ? Consistency::SingleSource : Consistency::Unknown;
  } else if (object.target == object.payload_target) {
    consistency = Consistency::Consistent;
  } else if (targets::base_of(*object.target) == targets::base_of(*object.payload_target) &&
             !targets::features_clash(*object.target, *object.payload_target)) {
    consistency = Consistency::BaseOnly;
  } else {
    consistency = Consistency::Conflict;
    facts.limit(Inspection::Partial,
                text("its container says {}, but it is for {}", excerpt_of(*object.target),
                     excerpt_of(*object.payload_target)));
  }
}

void set_targets(PayloadFacts& facts) {
  const Object& object = facts.object;
  const bool conflict = object.target_consistency == Consistency::Conflict;
  for (Kernel& kernel : facts.kernels) {
    facts.region.quota().spend(object.target.value_or("").size());
    if (!conflict) kernel.target = object.target;
    if (!kernel.target && object.kind == Kind::TileIr) {
      kernel.limitations.emplace_back("target: Tile IR can be compiled for any");
    } else if (!kernel.target) {
      facts.lacks(
          kernel, "target",
          conflict ? "the file gives two different ones" : "the file names none that is known");
    }
  }
}

}  // namespace

struct PayloadQueue::Job {
  Waiting source;
  Object object;
  Quota quota;
  std::vector<Kernel> kernels;
  std::vector<Fault> faults;
  Text fault_container;
  Text bytes;
  std::function<void()> prepared;
};

void PayloadQueue::add_companion(const std::string& member, const Region& content) {
  if (!request_.parses() || !member.ends_with(".json") ||
      content.size() > TritonMetadata::most_bytes)
    return;
  if (auto metadata = TritonMetadata::in(content.read(0, content.size(), "the JSON").view()))
    triton_.insert_or_assign(stem_of(member), std::move(*metadata));
}

void PayloadQueue::add(std::size_t index, const std::shared_ptr<const Storage>& storage,
                       const Selector::Closest& closest, const Text& member) {
  Object& object = table_[index];
  if (has_failed(object)) return;
  if (object.kind == Kind::Host) {
    object.inspection = Inspection::Complete;
  } else if (!request_.selector.selects(object, closest)) {
    object.inspection = Inspection::NotSelected;
  } else if (object.inspection == Inspection::Inventory && object.kind == Kind::Unknown) {
    if (object.bundle_id && object.target.value_or("").starts_with("gfx")) {
      const auto refuse = [] { fail("it is no code object, and in no other known format"); };
      return table_.record(index, *attempt(refuse), object.location.container_id);
    }
    table_.limit(index, Inspection::Unsupported, "its format is not known");
  }
  if (object.inspection != Inspection::Inventory || !request_.decodes()) return;
  if (request_.parses() && reader_of(object.kind) == nullptr) {
    table_.limit(index, Inspection::Unsupported,
                 "Tilework does not list the kernels of this format");
    if (!request_.options.hash) return;
  }
  const std::optional<Fault> fault = attempt([&] {
    if (!storage->holds(object.location.offset, object.location.size))
      fail("its container could not be decoded");
    quota_.check_in_memory(std::max(*object.decoded_size, object.location.size), "it");
    if (object.compression != Compression::None) quota_.count_decoded(*object.decoded_size);
  });
  if (fault) return table_.record(index, *fault, object.location.container_id);

  std::string stem = stem_of(member.value_or(""));
  if (object.location.container_id && (waiting_.empty() || waiting_.back().storage != storage)) {
    // Triton's JSON may come after both the cubin and the PTX.
    const bool is_companion = object.kind == Kind::Ptx && !stem.empty() && !waiting_.empty() &&
                              waiting_.back().stem == stem &&
                              is_compiled(table_[waiting_.back().index].kind);
    if (held_bytes_ > max_held_bytes && !is_companion) run();
    held_bytes_ += storage->size();
  }
  waiting_.push_back({index, storage, std::move(stem)});
}

void PayloadQueue::read(Job& job) const {
  thread_local Scratch stored_scratch;
  thread_local Scratch decoded_scratch;
  Object& object = job.object;
  const Storage& storage = *job.source.storage;
  Location place = object.location;
  job.fault_container = place.container_id;
  std::unique_lock alone(large_payload_, std::defer_lock);
  if (request_.visitor.saves_memory && *object.decoded_size > max_held_bytes) alone.lock();
  job.quota.check_interrupt();
  if (!storage.in_memory()) job.quota.count_read(place.size);
  std::string_view bytes = storage.read(
      place.offset, place.size, storage.in_memory() ? nullptr : stored_scratch.reserve(place.size));
  if (object.compression != Compression::None) {
    bytes = decode_block(object.compression, Bytes(bytes, place.offset), *object.decoded_size,
                         decoded_scratch);
    place = {.container_id = object.id, .size = bytes.size()};
    job.fault_container = object.id;
  }
  if (request_.options.hash) object.sha256 = sha256_hex({bytes});

  if (const Reader reader = reader_of(object.kind); reader != nullptr && request_.parses()) {
    const Region region(std::make_shared<Storage>(bytes, place.offset), place, job.quota);
    PayloadFacts facts{region, object, request_.options.functions};
    object.inspection = Inspection::Complete;
    reader(facts);
    compare_targets(facts);
    set_targets(facts);
    if (request_.options.fingerprints) set_fingerprints(facts);
    if (const auto triton = triton_.find(job.source.stem);
        triton != triton_.end() && is_compiled(object.kind))
      triton->second.describe(facts.kernels);
    for (Kernel& kernel : facts.kernels) set_occupancy(kernel, request_.options.launch);
    if (object.inspection != Inspection::Unsupported) {
      object.kernel_count = facts.entry_count;
      object.function_count = facts.function_count;
    }
    job.kernels = std::move(facts.kernels);
    job.faults = std::move(facts.faults);
    std::erase_if(job.kernels,
                  [&](const Kernel& kernel) { return !request_.selector.selects(kernel); });
  } else if (object.kind == Kind::Cubin && !bytes.starts_with(elf_magic)) {
    fail_at(place.offset, "it does not start as an ELF file does");
  }
  const Visitor& visitor = request_.visitor;
  if (visitor.payload && (!job.kernels.empty() || !request_.selector.filters_kernels()))
    job.bytes = bytes;
  if (!request_.options.kernels) job.kernels.clear();
  if (visitor.prepare) job.prepared = visitor.prepare(object, bytes, job.kernels);
  stored_scratch.trim();
  decoded_scratch.trim();
}

void PayloadQueue::deliver(Job& job) {
  const std::size_t index = job.source.index;
  if (const std::optional<Fault> fault = attempt([&] { quota_.absorb(job.quota); })) {
    out_of_work_ = true;
    return table_.record(index, *fault, std::nullopt);
  }
  Object& object = table_[index] = std::move(job.object);
  for (const Fault& fault : job.faults) table_.record(index, fault, job.fault_container);
  if (object.inspection == Inspection::Malformed && object.kernel_count > 0U)
    object.inspection = Inspection::Partial;
  const Visitor& visitor = request_.visitor;
  if (job.bytes) visitor.payload(object, *job.bytes);
  if (job.prepared) job.prepared();
  if (!job.kernels.empty()) visitor.kernels(std::move(job.kernels));
}

void PayloadQueue::run() {
  const Quota portion = quota_.portion();
  std::uint64_t total = 0;
  for (const Waiting& each : waiting_) total += *table_[each.index].decoded_size;
  ProgressCounter reading(request_.options, table_.path(), "reading", total);
  std::vector<std::unique_ptr<Job>> jobs(waiting_.size());
  const auto start = [&](std::size_t i) {
    const std::size_t index = waiting_[i].index;
    jobs[i] = std::make_unique<Job>(Job{std::move(waiting_[i]), table_[index], portion});
  };
  const auto work = [&](std::size_t i) {
    Job& job = *jobs[i];
    // Once the file's work is spent, delivery refuses the job whatever it holds.
    const std::optional<Fault> fault =
        attempt([&] { out_of_work_ ? job.quota.spend(1) : read(job); });
    if (fault) job.faults.push_back(*fault);
    reading.advance(*job.object.decoded_size);
    if (!request_.visitor.kernels) job.kernels = std::vector<Kernel>();
  };
  const auto finish = [&](std::size_t i) { deliver(*std::exchange(jobs[i], nullptr)); };
  run_pipeline(jobs.size(), request_.visitor.payload ? heavy_jobs : light_jobs,
               {start, work, finish});
  waiting_.clear();
  held_bytes_ = 0;
}

}  // namespace tilework::inspect
