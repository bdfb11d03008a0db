#include "cli/commands.h"
#include "cli/console.h"
#include "support/text.h"

namespace tilework::cli {

void doctor() {
  print_result(text("Tilework {}\n", version()));
  for (const Finding& finding : survey_machine()) {
    print_result(
        text("{:<9} {}{}\n", finding.subject + ":", finding.found ? "" : "none: ", finding.detail));
  }
}

}  // namespace tilework::cli
