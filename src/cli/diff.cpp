#include "tilework/diff.h"

#include "cli/binaries.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace tilework::cli {
namespace {

struct Arguments {
  std::filesystem::path before, after;
  inspect::Options options = command_options();
  inspect::DiffOptions asked;
  inspect::DiffPresentation presentation;
};

void diff_files(Arguments arguments) {
  arguments.asked.most_disassembled = arguments.presentation.top;
  const inspect::Diff diff = inspect::diff_files({&arguments.before, 1}, {&arguments.after, 1},
                                                 arguments.options, arguments.asked);
  arguments.presentation.width = output_width();
  inspect::write_diff(diff, arguments.presentation, write_result);
  conclude(diff.outcome);
}

}  // namespace

Command define_diff() {
  using inspect::DiffFormat;
  const auto kept = std::make_shared<Arguments>();
  Command command{.name = "diff",
                  .summary = "Show what changed in the kernels of two builds",
                  .examples = {"tilework diff main.json libkernels.so --markdown --top 20"},
                  .action = [kept] { diff_files(*kept); }};
  command
      .add_text("OLD", "", kept->before,
                "A binary, a folder, or a report saved by inspect --kernels --json")
      .required()
      .files();
  command.add_text("NEW", "", kept->after, "Any of the same").required().files();
  command.add_switch("--allow-partial", kept->asked.allow_partial,
                     "Succeed even if some code could not be read, or there is none");
  command.add_switch("--instructions", kept->asked.instructions,
                     "Show changed machine code, through nvdisasm or llvm-objdump");
  add_filter_flags(command, kept->options.filter);
  command.group = output_group;
  command.add_choice(
      kept->presentation.format,
      {{"--json", DiffFormat::Json, "Every difference, with the values on each side"},
       {"--markdown", DiffFormat::Markdown, "A comment for a pull request"}});
  command.add_count("--top", kept->presentation.top, "Only this many kernels, the worst first");
  add_launch_flags(command, kept->options.launch);
  add_reading_flags(command, kept->options);
  return command;
}

}  // namespace tilework::cli
