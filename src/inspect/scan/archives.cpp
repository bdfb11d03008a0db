// Walks what can only be read from start to end: a compressed file, and the members of an archive.
// One member at a time is kept, in memory or in a temporary file.
#include <map>

#include "inspect/formats/hosts/tar.h"
#include "inspect/report/traits.h"
#include "inspect/scan/walker.h"

namespace tilework::inspect {
namespace {

/// An image has too many files to count each as an object, so they count as work.
constexpr std::uint64_t work_per_entry = 8192;

/// Follows a decoder: it holds the decoded bytes to their limit, and notes where they came from.
class Watch {
 public:
  Watch(const Decoder& decoder, Quota& quota, ProgressCounter* progress)
      : decoder_(decoder), quota_(quota), progress_(progress) {}

  void operator()() {
    const Milestone before = milestones.empty() ? Milestone() : milestones.back();
    const Milestone now = decoder_.position();
    if (now.decoded == before.decoded) return;
    milestones.push_back(now);
    if (progress_ != nullptr) progress_->advance(now.stored - before.stored);
    quota_.count_decoded(now.decoded - before.decoded);
  }

  std::vector<Milestone> milestones;

 private:
  const Decoder& decoder_;
  Quota& quota_;
  ProgressCounter* progress_;
};

}  // namespace

class Walker::ArchiveWalk {
 public:
  ArchiveWalk(Walker& walker, Index index, const Region& stored, Compression compression, int depth)
      : walker_(walker),
        holder_{index, depth},
        stored_(stored),
        compression_(compression),
        container_(is_plain() ? stored.location().container_id : walker.table_[*index].id),
        layer_(std::exchange(walker.next_layer_, nullptr)) {}

  void run() {
    if (layer_ != nullptr) walker_.format_of(holder_.index) = layer_format;
    pass(std::bind_front(&ArchiveWalk::take, this));
    if (!rescued_.empty()) pass(std::bind_front(&ArchiveWalk::rescue, this));
    record(attempt([&] { place_layers(); }), container_);
    place_held();
    for (auto& [name, object] : hidden_) walker_.table_.set_aside(std::move(object), holder_.index);
  }

 private:
  struct Member {
    Part part;
    StoragePointer storage;
    std::optional<Opening> opening;
  };

  bool is_plain() const { return compression_ == Compression::None; }
  Quota& quota() const { return walker_.quota_; }
  void record(const std::optional<Fault>& fault, const Text& container) const {
    if (fault) walker_.table_.record(holder_.index, *fault, container);
  }

  void pass(const std::function<void(ArchiveReader&, const ArchiveEntry&)>& action) {
    Decoder decoder(compression_, stored_, Decoder::Reach::WholeRegion);
    const bool is_first = std::exchange(is_first_pass_, false);
    Watch watch(decoder, quota(),
                is_first && !stored_.location().container_id ? &walker_.unpacking_ : nullptr);
    ArchiveReader reader(decoder, is_plain() ? stored_.origin() : 0, [&] {
      if (!is_plain()) watch();
    });
    const std::optional<Fault> fault = attempt([&] {
      while (const std::optional<ArchiveEntry> entry = reader.next()) {
        quota().spend(work_per_entry +
                      entry->name.size() * (1 + std::ranges::count(entry->name, '/')));
        action(reader, *entry);
      }
      // A stream's checksum comes last.
      while (!is_plain() && !decoder.next().empty()) watch();
    });
    if (!is_first && holder_.index && has_failed(walker_.table_[*holder_.index])) return;
    record(fault, reader.is_damaged() ? container_ : stored_.location().container_id);
    if (is_plain() || !is_first) return;
    Object& stream = walker_.table_[*holder_.index];
    stream.decoded_size = decoder.position().decoded;
    stream.milestones = std::move(watch.milestones);
  }

  Object object_for(const ArchiveEntry& entry, std::uint64_t size) const {
    return {.kind = Kind::Member,
            .name = entry.name,
            .decoded_size = size,
            .location = {.container_id = container_, .offset = entry.offset, .size = size}};
  }

  Member read(ArchiveReader& reader, const ArchiveEntry& entry) {
    Member member{
        .part = {.object = object_for(entry, entry.size), .contents = Part::Contents::File}};
    Object& object = member.part.object;
    if (is_plain() && !entry.is_sparse) {
      // If it is cut short, the reader says so at the next entry.
      object.location.size = std::min(entry.size, stored_.origin() + stored_.size() - entry.offset);
      object.decoded_size = object.location.size;
      member.storage = stored_.storage();
      return member;
    }
    if (entry.is_sparse) quota().count_decoded(entry.size);
    const auto content = std::make_shared<Storage>(entry.is_sparse ? 0 : entry.offset);
    for (std::string_view piece = reader.read(); !piece.empty(); piece = reader.read()) {
      quota().check_interrupt();
      content->append(piece);
    }
    member.storage = content;
    object.decoded_size = object.location.size = content->size();
    if (entry.is_sparse) {
      object.compression = Compression::Sparse;
      object.location.size = reader.offset() - entry.offset;
      object.milestones = {{object.location.size, content->size()}};
      member.opening = Opening{nullptr, quota().portion(), content};
    }
    return member;
  }

  void place(Member member) {
    const std::size_t kept = holder_.kept;
    walker_.place(member.part, holder_, member.storage, member.opening);
    if (holder_.kept > kept) record(attempt([&] { quota().count_object(); }), container_);
  }

  void take(ArchiveReader& reader, const ArchiveEntry& entry) {
    using enum ArchiveEntry::Type;
    if (layer_ != nullptr) layer_->add(entry);
    const bool is_hidden = layer_ != nullptr && layer_->hides(entry.name);
    if (entry.type == HardLink && !is_hidden && hidden_.contains(entry.link))
      rescued_.emplace(entry.link, entry.name);
    // An image's manifest may come last, so its layers wait.
    may_be_image_ = may_be_image_ && layer_ == nullptr && Layer::is_layout_name(entry.name);
    if (!may_be_image_) place_held();
    if (may_be_image_ && entry.type == SymbolicLink)
      links_[entry.name] =
          (std::filesystem::path(entry.name).parent_path() / entry.link).lexically_normal();
    if (entry.type != File || entry.size == 0) return;
    if (is_hidden) {
      Object& object = hidden_[entry.name] = object_for(entry, entry.is_sparse ? 0 : entry.size);
      object.inspection = Inspection::NotSelected;
    } else if (may_be_image_ && !held_names_.contains(entry.name)) {
      held_.push_back(read(reader, entry));
      held_names_.emplace(entry.name, held_.size() - 1);
    } else {
      place(read(reader, entry));
    }
  }

  /// A file that is deleted lives on under any other name that it has.
  void rescue(ArchiveReader& reader, ArchiveEntry entry) {
    const auto link = rescued_.extract(entry.name);
    if (!link || entry.type != ArchiveEntry::Type::File) return;
    hidden_.erase(entry.name);
    entry.name = link.mapped();
    place(read(reader, entry));
  }

  /// Null if there is none of that name, or it has been placed.
  Member* held(const std::string& name) {
    const auto link = links_.find(name);
    const auto found = held_names_.find(link != links_.end() ? link->second : name);
    return found != held_names_.end() && held_[found->second].storage ? &held_[found->second]
                                                                      : nullptr;
  }

  void place_layers() {
    const std::vector<Layer> layers = Layer::all_in([&](const std::string& name) -> Text {
      const Member* member = held(name);
      if (member == nullptr || member->opening ||
          member->part.object.location.size > longest_manifest)
        return std::nullopt;
      return std::string(Region(member->storage, member->part.object.location, quota())
                             .peek(0, longest_manifest)
                             .view());
    });
    if (!layers.empty()) walker_.format_of(holder_.index) = "image";
    for (const Layer& layer : layers) {
      if (Member* member = held(layer.name())) {
        walker_.next_layer_ = &layer;
        place(std::move(*member));
        walker_.next_layer_ = nullptr;
      } else if (!links_.contains(layer.name()) && !held_names_.contains(layer.name())) {
        record(Fault{.message = layer.missing()}, container_);
      }
    }
  }

  void place_held() {
    for (Member& member : std::exchange(held_, {})) {
      if (member.storage) place(std::move(member));
    }
    held_names_.clear();
  }

  Walker& walker_;
  Holder holder_;
  const Region& stored_;
  Compression compression_;
  Text container_;  ///< What members' offsets count in.
  bool is_first_pass_ = true;

  // If this is a layer.
  const Layer* layer_;
  std::map<std::string, Object> hidden_;
  std::map<std::string, std::string> rescued_;

  // If this may be an image.
  bool may_be_image_ = true;
  std::vector<Member> held_;
  std::map<std::string, std::size_t> held_names_;
  std::map<std::string, std::string> links_;
};

void Walker::walk_archive(Index index, const Region& stored, Compression compression, int depth) {
  ArchiveWalk(*this, index, stored, compression, depth).run();
}

void Walker::walk_unsized(std::size_t index, const Region& stored, int depth) {
  const Compression compression = table_[index].compression;
  const Text& container = stored.location().container_id;
  const auto content = std::make_shared<Storage>();
  std::optional<std::string_view> archive;
  const std::optional<Fault> refusal = attempt([&] {
    quota_.check_depth(depth + 1);
    archive = archive_format(
        Bytes(decoded_head(compression, stored, archive_head_bytes, Decoder::Reach::WholeRegion)));
  });
  if (refusal) return table_.record(index, *refusal, container);
  if (archive) {
    table_[index].format = *archive;
    return walk_archive(index, stored, compression, depth);
  }
  Decoder decoder(compression, stored, Decoder::Reach::WholeRegion);
  Watch watch(decoder, quota_, container ? nullptr : &unpacking_);
  const std::optional<Fault> fault = attempt([&] {
    for (std::string_view piece = decoder.next(); !piece.empty(); piece = decoder.next()) {
      watch();
      content->append(piece);
    }
  });
  if (fault) table_.record(index, *fault, container);
  table_[index].decoded_size = content->size();
  table_[index].milestones = std::move(watch.milestones);
  enter(index, Region(content, {.container_id = table_[index].id, .size = content->size()}, quota_),
        depth + 1, Part::Contents::File);
}

}  // namespace tilework::inspect
