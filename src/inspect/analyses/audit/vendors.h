// The vendors' own libraries. Their host code chooses among kernels by the card, so many of their
// source files are built for one card on purpose, and nothing in the binary says so.
#pragma once

#include <string_view>

namespace tilework::inspect::audit {

/// By the path of a file, or of a member of a package.
bool is_vendors_library(std::string_view path);

}  // namespace tilework::inspect::audit
