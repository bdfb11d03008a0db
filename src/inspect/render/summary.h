// The short account of a file that a person sees by default.
#pragma once

#include "tilework/report.h"

namespace tilework::inspect {

std::string summary_text(const FileReport& file, bool with_kernels, Count width);

/// A row for each target, and their total.
std::string targets_text(const std::vector<TargetSummary>& targets, bool with_kernels, Count width);
void add_to(TargetSummary& total, const TargetSummary& more);

}  // namespace tilework::inspect
