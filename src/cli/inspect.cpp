#include <malloc.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "support/files.h"
#include "support/numbers.h"

namespace tilework::cli {
namespace {

inspect::Count output_width() {
  const inspect::Count stated = parse_number<std::uint16_t>(environment("COLUMNS").value_or(""));
  if (stated > 0U) return stated;
  if (isatty(STDOUT_FILENO) == 0) return std::nullopt;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void inspect_files(InspectArguments arguments) {
  using inspect::View;
  inspect::Options& options = arguments.options;
  inspect::Presentation& presentation = arguments.presentation;
  for (const std::string& id : options.filter.ids) {
    options.kernels |= id.find('#') != std::string::npos;
    options.functions |= id.find("#f") != std::string::npos;
  }
  const bool about_kernels = options.kernels || options.functions || options.filter.name ||
                             presentation.demangle || presentation.sort || presentation.top ||
                             presentation.skip > 0 || !presentation.fields.empty();
  const bool for_people = presentation.format == inspect::Format::Plain;
  presentation.view = arguments.view.value_or(about_kernels ? View::Kernels
                                              : for_people  ? View::Summary
                                                            : View::Objects);
  presentation.width = output_width();
  // Each payload's kernels are made and freed together. Handing that memory back to the system
  // every time would cost more than parsing them.
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  conclude(inspect::write_report(arguments.files, options, presentation, write_stdout));
}

}  // namespace tilework::cli
