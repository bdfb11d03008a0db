#include "tilework/prune.h"

#include "cli/binaries.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace tilework::cli {
namespace {

struct Arguments {
  std::filesystem::path input, output;
  std::vector<std::string> keep;
  inspect::Options options = command_options();
  inspect::PrunePresentation presentation;
};

void prune(Arguments arguments) {
  const inspect::PruneResult result =
      inspect::prune(arguments.input, arguments.output, arguments.keep, arguments.options);
  arguments.presentation.width = output_width();
  inspect::write_prune(result, arguments.presentation, write_result);
  conclude(result.outcome);
}

}  // namespace

Command define_prune() {
  const auto kept = std::make_shared<Arguments>();
  Command command{.name = "prune",
                  .summary = "Copy a binary with only the GPU code that given cards load",
                  .examples = {"tilework prune libkernels.so --keep H100 -o small/"},
                  .action = [kept] { prune(*kept); }};
  command
      .add_text("FILE", "", kept->input,
                "A library, a program, an object, a fatbin, a wheel or a folder")
      .required()
      .files();
  command.add_list("--keep", "TARGET", kept->keep, "Such as H100, MI300X, sm_120 or gfx942")
      .required();
  command.add_text("--output", "PATH", kept->output, "The copy, or FOLDER/ to put it in")
      .also("-o")
      .required()
      .files();
  command.group = output_group;
  command.add_switch("--json", kept->presentation.json, "Every file, and all that stays");
  command.add_count("--top", kept->presentation.top, "The rows of each list (default: 10)");
  add_reading_flags(command, kept->options);
  return command;
}

}  // namespace tilework::cli
