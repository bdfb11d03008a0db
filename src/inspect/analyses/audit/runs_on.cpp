#include "inspect/analyses/audit/runs_on.h"

#include <algorithm>
#include <map>
#include <set>

#include "inspect/analyses/audit/card_check.h"
#include "inspect/report/messages.h"
#include "inspect/report/order.h"

namespace tilework::inspect::audit {
namespace {

/// Stands for the cards of bare Tile IR, which names none.
constexpr std::string_view first_with_tile_ir = "sm_100";

/// The cards that the build has kernels for, in order.
std::vector<Card> cards_of(const Build& build, Auditor& auditor) {
  std::set<std::string, decltype(&natural_less)> targets(natural_less);
  for (const Container& container : build.containers) {
    for (const Image& image : container.images) {
      if (!container.is_launched() || image.is_link_input() || image.entries.empty()) continue;
      if (image.object->target) {
        targets.insert(*image.object->target);
      } else if (image.object->kind == Kind::TileIr) {
        targets.emplace(first_with_tile_ir);
      }
    }
  }
  std::vector<Card> all;
  for (const std::string& target : targets) {
    const std::vector<Card> cards = targets::cards_for(target);
    all.insert(all.end(), cards.begin(), cards.end());
    if (!cards.empty()) continue;
    auditor.add({.check = Check::RunsOn,
                 .gap = Gap::Version,
                 .message = "the target is not in Tilework's tables",
                 .target = target});
  }
  return all;
}

/// The build's NVIDIA cards that the driver supports, or all of them if it supports none.
std::vector<Card> cards_for_driver(const Build& build, Driver driver, Auditor& auditor) {
  std::vector<Card> all = cards_of(build, auditor);
  std::erase_if(all, [](const Card& card) { return card.vendor != Vendor::Nvidia; });
  std::vector<Card> supported;
  std::set<std::string, decltype(&natural_less)> left_out(natural_less);
  for (const Card& card : all) {
    driver_fault(card, driver) ? void(left_out.insert(card.target)) : supported.push_back(card);
  }
  if (supported.empty()) return all;
  auditor.note(left_out.size(), "target",
               text("left out, since the driver is not for such cards: {}",
                    join(left_out, ", ", std::identity())));
  return supported;
}

/// Every card on which the build could launch something.
std::vector<Card> cards_reached_by(const Build& build) {
  std::vector<Card> cards = targets::every_card();
  std::erase_if(cards, [&](const Card& card) {
    return std::ranges::none_of(build.containers, [&](const Container& container) {
      return container.is_launched() && container.vendor == card.vendor &&
             std::ranges::any_of(container.images, [&](const Image& image) {
               return !image.is_link_input() && fit(*image.object, card);
             });
    });
  });
  return cards;
}

std::vector<CardQuery> questions_of(const Build& build, const Build& baseline, const Fleet& fleet,
                                    Auditor& auditor) {
  std::vector<CardQuery> questions;
  const auto add = [&](const Card& card, Interest interest) {
    const bool asked = interest == Interest::Asked;
    const auto same = [&](const CardQuery& other) {
      return other.machine.card.target == card.target &&
             (!asked || other.machine.card.name == card.name);
    };
    if (std::ranges::any_of(questions, same)) return;
    Machine machine{card, std::nullopt, asked && auditor.policy().require_native};
    if (fleet.driver && card.vendor == Vendor::Nvidia) machine.driver = fleet.driver;
    questions.push_back({std::move(machine), interest});
  };
  for (const Card& card : fleet.cards) add(card, Interest::Asked);
  if (fleet.driver && fleet.cards.empty()) {
    for (const Card& card : cards_for_driver(build, *fleet.driver, auditor))
      add(card, Interest::Implied);
  }
  if (!auditor.policy().no_regressions) return questions;
  const std::size_t gated = questions.size();
  for (const Card& card : cards_of(baseline, auditor)) add(card, Interest::Implied);
  for (const Card& card : cards_reached_by(baseline)) add(card, Interest::Reached);
  for (CardQuery& query : std::span(questions).subspan(gated)) query.machine.driver.reset();
  return questions;
}

void note_what_is_left_out(const Build& build, std::span<const CardQuery> questions,
                           Auditor& auditor) {
  std::uint64_t link_inputs = 0;
  std::uint64_t empty = 0;
  std::uint64_t foreign = 0;
  std::uint64_t spir_v = 0;
  std::uint64_t unused = 0;
  for (const FileReport& file : build.files)
    foreign += std::ranges::count_if(file.objects, is_for_another_vendor);
  for (const Container& container : build.containers) {
    const bool is_asked = std::ranges::any_of(questions, [&](const CardQuery& query) {
      return query.machine.card.vendor == container.vendor;
    });
    if (container.is_link_input) {
      ++link_inputs;
    } else if (container.companion == Container::Companion::Unused) {
      ++unused;
    } else if (container.kernels.empty()) {
      ++empty;
    } else if (!is_asked) {
      foreign += container.vendor ? 1 : 0;
    } else {
      spir_v += std::ranges::count(container.images, Kind::SpirV,
                                   [](const Image& image) { return image.object->kind; });
    }
  }
  auditor.note(link_inputs, "container", "of link inputs left out, since no driver loads those");
  auditor.note(unused, "file", "of PTX left out, since Triton loads only the cubin beside it");
  auditor.note(empty, "container", "with no kernels left out");
  auditor.note(foreign, "container", "left out, since no card of that vendor is asked about");
  auditor.note(spir_v, "SPIR-V module", "not opened, and taken to have every kernel of the bundle");
}

}  // namespace

Fleet::Fleet(const Policy& policy) {
  std::ranges::transform(policy.runs_on, std::back_inserter(cards), targets::card_named);
  if (policy.require_native && cards.empty())
    refuse("native code is required, but on no card; name some with {}", option_name("runs_on"));
  if (policy.waive_single_arch && cards.empty())
    refuse("containers for one architecture are waived, but on no card; name some with {}",
           option_name("runs_on"));
  if (!policy.driver) return;
  driver = targets::driver_named(*policy.driver);
  if (!cards.empty() && std::ranges::count(cards, Vendor::Nvidia, &Card::vendor) == 0)
    refuse("the driver is NVIDIA's, but none of the cards is");
}

void check_runs_on(const Build& build, const Build& baseline, const Fleet& fleet,
                   Auditor& auditor) {
  if (fleet.driver && fleet.driver->is_newer_than_tables()) {
    auditor.note(
        text("the driver is newer than Tilework's tables, and is taken to run all that {} does",
             release_text(targets::newest_release())));
  }
  const std::vector<CardQuery> questions = questions_of(build, baseline, fleet, auditor);
  Losses losses;
  std::map<std::string, std::optional<Verdict>> verdicts;  // Cards of one target share findings.
  for (const CardQuery& query : questions) {
    const Card& card = query.machine.card;
    const auto [place, is_new] = verdicts.try_emplace(card.target);
    std::optional<Verdict>& verdict = place->second;
    if (is_new) verdict = check_card(query, build, baseline, losses, auditor);
    if (!verdict) continue;
    verdict->card = card.name;
    auditor.add(*verdict);
  }
  if (!questions.empty()) note_what_is_left_out(build, questions, auditor);
}

}  // namespace tilework::inspect::audit
