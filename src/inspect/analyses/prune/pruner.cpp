#include "inspect/analyses/prune/pruner.h"

#include <algorithm>

#include "inspect/analyses/prune/elf_host.h"
#include "inspect/analyses/prune/static_library.h"
#include "inspect/formats/hosts/sections.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "inspect/report/target_filter.h"
#include "support/memory.h"
#include "support/unicode.h"

namespace tilework::inspect::pruning {
namespace {

bool is_bare_container(const Text& format) {
  return format == to_string(Kind::Fatbin) || format == to_string(Kind::Bundle);
}

bool is_rewritten(const Text& format) {
  return format == "elf" || format == "ar" || is_bare_container(format);
}

/// The sections of one host that are for containers alone.
std::vector<SectionSlots> sections_of(const Binary& binary, const Object* host, const Elf& elf,
                                      Quota& quota) {
  std::vector<SectionSlots> sections;
  for (const Object* child : binary.children(host)) {
    if (child->kind != Kind::Section || !holds_only_containers(child->name.value_or("")) ||
        child->inspection != Inspection::Complete)
      continue;
    const ElfSection& section = elf.section(child->location.section->index, "a section");
    if (section.size == child->location.size)
      sections.push_back({&section, slots_in(binary, child, quota)});
  }
  return sections;
}

/// Calls `action` with the file if it is an ELF, or else with each such member of a static library.
void for_each_host(const Binary& binary, Quota& quota,
                   const std::function<void(const Object*, const Elf&)>& action) {
  if (binary.report().format == "elf")
    action(nullptr, Elf(Region(binary.storage(), {.size = binary.storage()->size()}, quota)));
  if (binary.report().format != "ar") return;
  for (const Object* member : binary.children(nullptr)) {
    if (member->format == "elf")
      action(member, Elf(Region(binary.storage(), member->location, quota)));
  }
}

class Rewriter {
 public:
  Rewriter(const Binary& binary, Quota& quota) : binary_(binary), quota_(quota) {}

  std::optional<Splice> run() {
    if (is_bare_container(binary_.report().format)) return bare_containers();
    std::vector<std::pair<const Object*, Splice>> hosts;
    for_each_host(binary_, quota_, [&](const Object* host, const Elf& elf) {
      if (std::optional<Splice> content = rewrite_host(host, elf))
        hosts.emplace_back(host, std::move(*content));
    });
    if (hosts.empty()) return std::nullopt;
    if (binary_.report().format == "elf") return std::move(hosts.front().second);
    std::optional<Splice> library;
    const Region whole(binary_.storage(), {.size = binary_.storage()->size()}, quota_);
    if (const auto fault = damage_in([&] { library = rewrite_static_library(whole, hosts); }))
      refuse_all(fault->message);
    return library;
  }

  void refuse_all(const std::string& reason) {
    reasons_.clear();
    refusal_ = reason;
  }

  /// Unset if it is removed.
  Text why_left(const Object& payload) const {
    if (refusal_) return refusal_;
    for (const Object* object = &payload; object != nullptr;
         object = binary_.places()[object->id].parent) {
      if (const auto found = reasons_.find(object); found != reasons_.end()) return found->second;
    }
    const Place place = binary_.places()[payload.id];
    const Text& format = place.member != nullptr ? place.member->format : binary_.report().format;
    if (place.library != nullptr) return "it is in a package; unpack that, and prune the folder";
    if (format == "pe" || format == "coff") return "Windows binaries are not rewritten";
    if (place.section != nullptr && place.section->relocatable)
      return "link inputs in this form are not rewritten";
    if (place.section != nullptr || format == "elf")
      return "it lies among data, where the host code finds it by address";
    return "it is a file of its own, which the host code may open by name";
  }

 private:
  void record(const Slot& slot, const Text& refusal) {
    if (!offers_choice(slot.container->kind)) return;
    reasons_[slot.container] = refusal          ? refusal
                               : slot.shrinks() ? Text()
                               : slot.is_pinned
                                   ? "the host code may refer to its container directly"
                                   : "its container would be no smaller without it";
  }

  std::optional<Splice> bare_containers() {
    const std::vector<Slot> slots = slots_in(binary_, nullptr, quota_);
    Splice content;
    for (const Slot& slot : slots) {
      record(slot, std::nullopt);
      content.pad_to(round_up(content.size(), slot.alignment));
      content.add(slot.content());
    }
    return std::ranges::any_of(slots, &Slot::shrinks) ? std::optional(content) : std::nullopt;
  }

  std::optional<Splice> rewrite_host(const Object* host, const Elf& elf) {
    std::vector<SectionSlots> sections = sections_of(binary_, host, elf, quota_);
    if (sections.empty()) return std::nullopt;
    std::optional<Splice> content;
    const std::optional<Fault> fault = damage_in([&] { content = rewrite_elf(elf, sections); });
    for (const SectionSlots& section : sections) {
      for (const Slot& slot : section.slots)
        record(slot, fault ? Text(fault->message) : std::nullopt);
    }
    return content;
  }

  const Binary& binary_;
  Quota& quota_;
  std::unordered_map<const Object*, Text> reasons_;  ///< For each container that was looked at.
  Text refusal_;
};

/// What the cards load from each container in turn, and then through each wrapper.
std::vector<std::string> resolution_of(const Binary& binary, const Options& options) {
  std::vector<std::string> resolution;
  std::unordered_map<const Object*, std::string> by_container;
  for (const auto& [container, digests] : binary.loads())
    resolution.push_back(by_container[container] = digests);
  Quota quota(options, binary.storage()->size());
  for_each_host(binary, quota, [&](const Object* host, const Elf& elf) {
    std::vector<SectionSlots> sections = sections_of(binary, host, elf, quota);
    std::unordered_map<std::uint64_t, const Object*> starts;
    for (const SectionSlots& section : sections) {
      for (const Slot& slot : section.slots) starts.emplace(slot.offset, slot.container);
    }
    for (const std::uint64_t offset : wrapped_offsets(elf, sections))
      resolution.push_back(starts.contains(offset) ? "wraps " + by_container[starts[offset]]
                                                   : "wraps nothing");
  });
  return resolution;
}

}  // namespace

Pruner::Pruner(const std::vector<std::string>& keep, const Options& options, PruneResult& result)
    : served_(keep.size()), options_(options), result_(result) {
  if (keep.empty()) refuse("name the cards to keep with {}", option_name("keep"));
  for (const std::string& name : keep) machines_.push_back({targets::card_named(name)});
}

std::shared_ptr<const Storage> Pruner::prune(const std::shared_ptr<const Storage>& storage,
                                             const std::string& name) {
  const Binary binary(storage, machines_, options_);
  const FileReport& report = binary.report();
  const auto warn = [&](std::string message) {
    result_.outcome.diagnostics.push_back(
        {.severity = Severity::Warning,
         .message = std::move(message),
         .file = escaped(name.empty() ? result_.input.string() : name)});
  };
  if (name.empty() && !report.errors.empty()) {
    FileReport named = report;
    named.path = result_.input;
    throw Error(outcome_of({&named, 1}).diagnostics);
  }
  if (name.empty() && !is_rewritten(report.format) && !has_no_code(report)) {
    fail_in_file(result_.input,
                 text("prune does not rewrite the format '{}'; it takes ELF binaries, static "
                      "libraries, fatbins, bundles, wheels and folders",
                      report.format.value_or("unknown")));
  }
  bool serves_any = false;
  for (std::size_t i = 0; i < machines_.size(); ++i) {
    served_[i] = served_[i] || binary.serves(i);
    serves_any |= binary.serves(i);
  }

  Quota quota(options_, storage->size());
  Rewriter rewriter(binary, quota);
  std::shared_ptr<Storage> smaller;
  if (!report.errors.empty()) {
    warn("it is copied as it is, since it could not be read whole: " +
         escaped(report.errors.front().message));
    rewriter.refuse_all("its file could not be read whole");
  } else if (const std::optional<Splice> content = rewriter.run()) {
    smaller = std::make_shared<Storage>();
    content->write(*storage, [&](std::string_view piece) {
      quota.check_interrupt();
      smaller->append(piece);
    });
    const Binary result(smaller, machines_, options_);
    if (!result.report().errors.empty() ||
        resolution_of(result, options_) != resolution_of(binary, options_)) {
      smaller = nullptr;
      rewriter.refuse_all("the result could not be proved to load the same code");
    } else if (!serves_any) {
      warn("it has no code for the cards that are kept, and so is left with none");
    } else {
      for (std::size_t i = 0; i < machines_.size(); ++i) {
        if (binary.lacks(i) == 0) continue;
        warn(text("it has no code for {} in {}, which an audit of the copy may not show",
                  escaped(machines_[i].card.name), counted(binary.lacks(i), "kernel")));
      }
    }
  }
  storage->require_unchanged();

  std::map<std::string, UnprunedCode> left;
  for (const Object& object : report.objects) {
    const Text reason = binary.is_unwanted(object) ? rewriter.why_left(object) : std::nullopt;
    if (!reason) continue;
    UnprunedCode& code =
        left.try_emplace(*reason, UnprunedCode{.name = name, .reason = *reason}).first->second;
    ++code.payloads;
    code.bytes += stored_size(object, binary.places()[object.id].parent);
  }
  for (auto& [reason, code] : left) result_.left.push_back(std::move(code));
  if (smaller) result_.pruned.push_back({name, storage->size(), smaller->size()});
  return smaller;
}

void Pruner::require_code() const {
  for (std::size_t i = 0; i < machines_.size(); ++i) {
    if (served_[i]) continue;
    fail_in_file(result_.input, text("there is no GPU code here for {}, so nothing was written",
                                     escaped(machines_[i].card.name)));
  }
}

}  // namespace tilework::inspect::pruning
