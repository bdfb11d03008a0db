#include "cli/commands.h"
#include "cli/console.h"
#include "support/files.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::cli {

void extract(const InspectArguments& arguments) {
  const inspect::Outcome outcome = inspect::extract(
      arguments.files, arguments.folder, arguments.options,
      [](const std::filesystem::path& path) { write_stdout(escaped(path.string()) + '\n'); });
  note(text("Wrote {} to {}", count_of(static_cast<std::int64_t>(outcome.written), "file"),
            escaped(arguments.folder)));
  conclude(outcome);
}

}  // namespace tilework::cli
