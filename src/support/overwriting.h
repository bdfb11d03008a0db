// Keeps a slip on the command line, such as `--html *.whl`, from destroying a file.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace tilework {

struct OutputKind {
  std::string_view extension;
  /// From a file's first KiB, padded with zeros. Many kinds are zips or ELF, so that is not enough.
  std::function<bool(std::string_view start)> is_one;
};

/// Refuses the name `-`, and a file that is there and has neither the extension nor the content.
void require_replaceable(const std::filesystem::path& output, const OutputKind& kind);

}  // namespace tilework
