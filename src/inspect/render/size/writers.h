// The two forms of a size report. `total` holds its groups, nested as `by` says.
#pragma once

#include "tilework/size.h"

namespace tilework::inspect {

struct Saving {
  std::string_view key, words;
  Sizes size;
};

/// Besides targets, duplicates and compression.
std::array<Saving, 4> other_savings(const SizeReport& report);

void write_size_table(const SizeReport& report, std::span<const Grouping> by,
                      const SizeGroup& total, const SizePresentation& presentation,
                      const Write& write);
void write_size_json(const SizeReport& report, std::span<const Grouping> by, const SizeGroup& total,
                     Count top, const Write& write);

}  // namespace tilework::inspect
