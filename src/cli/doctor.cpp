#include "cli/commands.h"
#include "support/files.h"
#include "support/text.h"

namespace tilework::cli {

void doctor() {
  write_stdout(text("Tilework {}\n", version()));
  for (const Finding& finding : survey_machine()) {
    write_stdout(
        text("{:<9} {}{}\n", finding.subject + ":", finding.found ? "" : "none: ", finding.detail));
  }
}

}  // namespace tilework::cli
