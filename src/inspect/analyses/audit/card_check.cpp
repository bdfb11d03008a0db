#include "inspect/analyses/audit/card_check.h"

#include <algorithm>
#include <utility>

#include <map>
#include "inspect/analyses/audit/variants.h"
#include "inspect/report/kernel_names.h"
#include "inspect/report/messages.h"

namespace tilework::inspect::audit {
namespace {

/// No card has been dropped before the fourth major release of CUDA after its first.
constexpr unsigned majors_of_support = 4;

/// What became of the kernels of one name. Each container may have one.
struct Record {
  Runs best = Runs::No;
  std::size_t failures = 0;
};
using Records = std::unordered_map<std::string, Record>;

std::string name_of(const KernelOnCard& loaded) {
  return loaded.kernel.entry != nullptr ? stable_name(*loaded.kernel.entry->name).name : "";
}

Records records_of(std::span<const KernelOnCard> kernels) {
  Records records;
  for (const KernelOnCard& loaded : kernels) {
    Record& record = records[name_of(loaded)];
    record.best = std::min(record.best, loaded.result.runs);
    record.failures += launches(loaded.result.runs) || loaded.is_optional ? 0 : 1;
  }
  return records;
}

/// The oldest driver for all the kernels that run, of those for which one is known.
struct Floor {
  Version release;
  Text unknown;  ///< What no driver is known for.
};

std::optional<Floor> floor_of(std::span<const KernelOnCard> kernels, const Card& card) {
  std::optional<Floor> floor;
  for (const KernelOnCard& loaded : kernels) {
    const std::optional<Need>& need = loaded.result.need;
    if (!launches(loaded.result.runs) || loaded.is_optional || !need || !card.first_driver.release)
      continue;
    if (!floor) floor = Floor{*card.first_driver.release};
    floor->release = std::max(floor->release, need->release.value_or(Version()));
    if (!need->release) floor->unknown = need->because;
  }
  return floor;
}

class CardCheck {
 public:
  CardCheck(const CardQuery& query, const Build& build, const Build& baseline, Losses& losses,
            Auditor& auditor)
      : query_(query), build_(build), losses_(losses), auditor_(auditor) {
    Machine machine = query.machine;
    if (machine.driver) driver_fault_ = driver_fault(machine.card, *machine.driver);
    if (driver_fault_) machine.driver.reset();
    kernels_ = load_all(build.containers, machine);
    has_baseline_ = !baseline.files.empty();
    if (!has_baseline_) return;
    const std::vector<KernelOnCard> earlier = load_all(baseline.containers, machine);
    if (card().vendor == Vendor::Nvidia) floor_ = floor_of(earlier, card());
    before_ = records_of(earlier);
    after_ = records_of(kernels_);
  }

  std::optional<Verdict> decide() && {
    verdict_ = {.card = card().name, .target = card().target, .implied = !is_asked()};
    for (const KernelOnCard& loaded : kernels_) check_kernel(loaded);
    const bool lacks_library = close_libraries();
    verdict_.runs = lacks_library ? Runs::No : worst();
    if (verdict_.native + verdict_.jit + verdict_.unknown + verdict_.failing == 0 && !lacks_library)
      add_nothing_runs();
    losses_.merge(own_losses_);
    if (is_reached() && !has_findings_) return std::nullopt;
    if (!is_reached()) check_driver();
    if (need_ && card().vendor == Vendor::Nvidia)
      verdict_.oldest_driver = oldest_driver(std::max(*need_, card().first_driver));
    return std::move(verdict_);
  }

 private:
  const Card& card() const { return query_.machine.card; }
  bool is_asked() const { return query_.interest == Interest::Asked; }
  bool is_reached() const { return query_.interest == Interest::Reached; }

  Status add(Finding finding) {
    std::pair loss(finding.check, finding.name ? stable_name(*finding.name).name : "");
    if (is_reached() && losses_.contains(loss)) return Status::Failed;
    has_findings_ = true;
    const Status status = auditor_.add(std::move(finding));
    if (status == Status::Failed && auditor_.policy().no_regressions)
      own_losses_.insert(std::move(loss));
    return status;
  }

  Runs worst() const {
    if (verdict_.failing > 0) return Runs::No;
    if (verdict_.unknown > 0 || build_.may_hide_code || build_.unlinked.contains(card().vendor))
      return Runs::Unknown;
    if (verdict_.jit > 0) return Runs::Jit;
    if (verdict_.native > 0) return Runs::Native;
    const bool awaits_linker = std::ranges::any_of(build_.containers, [&](const Container& each) {
      return each.is_link_input && each.vendor == card().vendor;
    });
    return kernels_.empty() && awaits_linker ? Runs::Unknown : Runs::No;
  }

  Finding finding_about(const KernelOnCard& loaded, std::string message) const {
    Finding finding = finding_in(*loaded.container, loaded.kernel, loaded.result.check);
    finding.target = card().target;
    finding.message = std::move(message);
    finding.cause = loaded.result.cause;
    return finding;
  }

  bool is_demoted(const std::string& name) {
    return before_[name].best == Runs::Native && after_[name].best == Runs::Jit;
  }

  bool exceeds_floor(const std::optional<Need>& need) const {
    return floor_ && need && need->least() > floor_->release;
  }

  /// For a kernel that runs, or is allowed to be taken to.
  void compare(const KernelOnCard& loaded) {
    if (loaded.result.runs == Runs::Jit && is_demoted(name_of(loaded)))
      add(finding_about(loaded, "it was native in the baseline, and must now be compiled"));
    const std::optional<Need>& need = loaded.result.need;
    if (!floor_ || !need) return;
    if (need->release ? need->release <= floor_->release : floor_->unknown.has_value()) return;
    const bool is_newer = exceeds_floor(need);
    const std::string now = is_newer ? text("{} needs {}", need->because, need_text(*need))
                                     : "no driver is known for " + need->because;
    Finding finding = finding_about(
        loaded, floor_->unknown
                    ? text("{}, and no driver is known for the baseline, which has {}", now,
                           *floor_->unknown)
                    : text("the baseline ran with {}, but {}", release_text(floor_->release), now));
    finding.check = Check::Driver;
    if (!is_newer || floor_->unknown) finding.gap = Gap::Version;
    add(std::move(finding));
  }

  LibraryVerdict& verdict_for(const KernelOnCard& loaded) {
    const Library& library = *loaded.container->library;
    const auto [place, is_new] = library_indices_.try_emplace(&library, verdict_.libraries.size());
    if (is_new) verdict_.libraries.push_back({library.path, library.member});
    return verdict_.libraries[place->second];
  }

  /// Returns whether one has no code for the card, though its containers are waived.
  bool close_libraries() {
    bool any_fails = false;
    for (const auto& [index, is_new] : waived_whole_) {
      LibraryVerdict& library = verdict_.libraries[index];
      if (library.failing > 0) continue;
      const Status status = add({.check = Check::RunsOn,
                                 .status = is_new ? Status::Failed : Status::Existing,
                                 .message = "no kernel at all runs on the card",
                                 .path = library.path,
                                 .member = library.member,
                                 .target = card().target,
                                 .cause = Cause::NoCode});
      if (status == Status::Waived) continue;
      library.cause = Cause::NoCode;
      any_fails = true;
    }
    for (LibraryVerdict& library : verdict_.libraries) {
      library.runs = library.failing > 0 || library.native + library.jit + library.unknown == 0
                         ? Runs::No
                     : library.unknown > 0 ? Runs::Unknown
                     : library.jit > 0     ? Runs::Jit
                                           : Runs::Native;
      verdict_.native += library.native;
      verdict_.jit += library.jit;
      verdict_.unknown += library.unknown;
      verdict_.failing += library.failing;
      verdict_.waived += library.waived;
      verdict_.optional += library.optional;
    }
    return any_fails;
  }

  bool is_lost(const KernelOnCard& loaded) {
    return has_baseline_ && launches(before_[name_of(loaded)].best) &&
           !launches(after_[name_of(loaded)].best);
  }

  void add_optional(const KernelOnCard& loaded) {
    if (!is_asked() || std::exchange(last_optional_, loaded.container) == loaded.container) return;
    Finding finding = finding_about(loaded, launches(loaded.result.runs)
                                                ? "the card has machine code for it elsewhere"
                                                : loaded.result.why);
    finding.check = Check::RunsOn;
    finding.status = Status::Optional;
    finding.cause.reset();
    auditor_.add(std::move(finding));
  }

  void check_kernel(const KernelOnCard& loaded) {
    const LoadResult& result = loaded.result;
    LibraryVerdict& library = verdict_for(loaded);
    if (loaded.is_optional && !is_lost(loaded)) {
      ++library.optional;
      return add_optional(loaded);
    }
    if (launches(result.runs)) {
      ++(result.runs == Runs::Native ? library.native : library.jit);
      if (auditor_.policy().no_regressions) compare(loaded);
    } else if (result.why.empty()) {
      ++library.unknown;
    } else {
      const std::optional<Status> status = add_failure(loaded);
      if (status == Status::Waived) ++library.waived;
      if (!status || status == Status::Waived) return;
      ++(result.runs == Runs::No ? library.failing : library.unknown);
      if (result.cause && (!library.cause || result.cause < library.cause))
        library.cause = result.cause;
      // Which driver it needs may be unknown, and yet be known to be newer than the baseline's.
      if (status == Status::Allowed && auditor_.policy().no_regressions &&
          exceeds_floor(result.need))
        compare(loaded);
    }
    if (result.need && (!need_ || *need_ < *result.need)) need_ = result.need;
  }

  /// Unset if the failure is not one that was asked about.
  std::optional<Status> add_failure(const KernelOnCard& loaded) {
    Finding finding = finding_about(loaded, loaded.result.why);
    if (loaded.result.runs == Runs::Unknown) finding.gap = Gap::Version;
    bool ran_before = false;
    if (has_baseline_) {
      Record& before = before_[name_of(loaded)];
      ran_before = launches(before.best);
      if (!is_lost(loaded) && before.failures > 0) {
        --before.failures;
        finding.status = Status::Existing;
        ran_before = false;
      }
    }
    const bool is_gated = finding.check == Check::Driver && query_.machine.driver;
    if (!is_asked() && !is_gated && !ran_before) return std::nullopt;
    if (ran_before) finding.message = "it ran in the baseline, but " + finding.message;
    if (auditor_.policy().waive_single_arch && finding.check == Check::RunsOn && !ran_before &&
        finding.cause != Cause::CannotLaunch && loaded.container->has_one_architecture()) {
      if (finding.cause == Cause::NoCode) {
        const Library* library = loaded.container->library.get();
        waived_whole_[library_indices_.at(library)] |= finding.status == Status::Failed;
      }
      finding.status = Status::Waived;
      finding.waiver = "the container is for one architecture";
    }
    return add(std::move(finding));
  }

  /// No waiver of containers makes a library run on a card for which it has no code.
  void add_nothing_runs() {
    const bool ran_before =
        std::ranges::any_of(before_, [](const auto& entry) { return launches(entry.second.best); });
    // That there is no code for any card is a finding of coverage, which a policy can allow.
    const bool has_code = std::ranges::any_of(build_.containers, &Container::is_launched);
    if (!ran_before && (!is_asked() || !has_code)) return;
    add({.check = Check::RunsOn,
         .status = has_baseline_ && !ran_before ? Status::Existing : Status::Failed,
         .message = kernels_.empty()
                        ? text("there are no kernels for {}'s cards", to_string(card().vendor))
                        : "no kernel at all runs on the card",
         .target = card().target});
  }

  bool may_be_dropped() const {
    const std::optional<Driver>& driver = query_.machine.driver;
    return driver && driver->release.major > targets::newest_release().major &&
           driver->release.major >= card().first_driver.least().major + majors_of_support;
  }

  void check_driver() {
    Finding finding{.check = Check::Driver, .target = card().target};
    if (driver_fault_) {
      finding.message = *driver_fault_;
      verdict_.runs = Runs::No;
      for (LibraryVerdict& library : verdict_.libraries) {
        library.runs = Runs::No;
        library.failing += std::exchange(library.native, 0) + std::exchange(library.jit, 0);
      }
      verdict_.failing += std::exchange(verdict_.native, 0) + std::exchange(verdict_.jit, 0);
    } else if (!card().first_driver.release) {
      finding.gap = Gap::Version;
      finding.message = "no driver is known for " + card().first_driver.because;
      verdict_.runs = std::max(verdict_.runs, Runs::Unknown);
    } else if (may_be_dropped()) {
      finding.gap = Gap::Version;
      finding.message =
          "the driver is newer than Tilework's tables, and may no longer support the card";
      verdict_.runs = std::max(verdict_.runs, Runs::Unknown);
    } else {
      return;
    }
    auditor_.add(std::move(finding));
  }

  const CardQuery& query_;
  const Build& build_;
  Losses& losses_;
  Losses own_losses_;  ///< Kept apart, so that each copy of a kernel is listed.
  Auditor& auditor_;
  Text driver_fault_;
  std::vector<KernelOnCard> kernels_;
  bool has_baseline_ = false, has_findings_ = false;
  std::optional<Floor> floor_;  ///< The baseline's.
  Records before_, after_;
  std::optional<Need> need_;
  Verdict verdict_;
  std::unordered_map<const Library*, std::size_t> library_indices_;
  /// The libraries with waived containers and no code for the card, and whether any of that is new.
  std::map<std::size_t, bool> waived_whole_;
  const Container* last_optional_ = nullptr;
};

}  // namespace

Text driver_fault(const Card& card, Driver driver) {
  if (driver.is_too_old_for(card.first_driver))
    return text("the card needs {}", need_text(card.first_driver));
  if (card.last_driver && driver.release > card.last_driver)
    return text("no driver after that of CUDA {} supports the card", to_string(*card.last_driver));
  return std::nullopt;
}

std::optional<Verdict> check_card(const CardQuery& query, const Build& build, const Build& baseline,
                                  Losses& losses, Auditor& auditor) {
  return CardCheck(query, build, baseline, losses, auditor).decide();
}

}  // namespace tilework::inspect::audit
