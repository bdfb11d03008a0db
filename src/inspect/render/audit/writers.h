// The two forms of an audit's result.
#pragma once

#include "tilework/audit.h"

namespace tilework::inspect::audit {

/// In the order in which they are counted.
inline constexpr std::array statuses{Status::Failed, Status::Existing, Status::Waived,
                                     Status::Allowed, Status::Optional};

void write_table(const Result& result, const Style& style, const Write& write);
void write_json(const Result& result, const Style& style, const Write& write);

}  // namespace tilework::inspect::audit
