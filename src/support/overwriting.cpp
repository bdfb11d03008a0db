#include "support/overwriting.h"

#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace tilework {

void require_replaceable(const std::filesystem::path& output, const OutputKind& kind) {
  if (output == "-") refuse("- does not name standard output; write /dev/stdout, or ./-");
  std::error_code ignored;
  // Standard output may be a file, which the shell has chosen.
  if (to_upper(output.extension().string()) == to_upper(kind.extension) ||
      output == "/dev/stdout" || !std::filesystem::is_regular_file(output, ignored))
    return;
  if (std::filesystem::is_empty(output, ignored) || kind.is_one(read_magic(output, 1024))) return;
  refuse("{} exists and is no {} file, so it is kept; remove it, or give another name",
         output.string(), kind.extension);
}

}  // namespace tilework
