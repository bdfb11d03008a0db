#include "tilework/audit.h"

#include "cli/binaries.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "support/text.h"

namespace tilework::cli {
namespace {

namespace audit = inspect::audit;

struct Arguments {
  std::vector<std::filesystem::path> files, baseline;
  std::optional<std::filesystem::path> budget_file;
  std::vector<std::string> allow;
  audit::Policy policy;
  audit::Style style;
  inspect::Options options = command_options();
};

void audit_files(Arguments arguments) {
  audit::Policy& policy = arguments.policy;
  for (const std::string& word : arguments.allow) policy.allow.push_back(audit::gap_named(word));
  if (arguments.budget_file)
    policy = audit::overridden(audit::load_policy(*arguments.budget_file), policy);
  const audit::Result result =
      audit::run(arguments.files, policy, arguments.options, arguments.baseline);
  arguments.style.width = output_width();
  audit::write(result, arguments.style, write_result);
  conclude(audit::outcome_of(result));
}

void add_card_flags(Command& command, audit::Policy& policy) {
  command.group = "Where it must run";
  command.add_list("--runs-on", "TARGET", policy.runs_on, "Such as sm_120, gfx942, H100 or MI300X");
  command.add_text("--driver", "VERSION", policy.driver,
                   "NVIDIA's oldest, such as 12.4, 550 or 550.54.14");
  command.add_switch("--require-native", policy.require_native,
                     "Code that the driver must compile does not count");
  command.add_switch("--waive-single-arch", policy.waive_single_arch,
                     "A container for one architecture need not run on others");
}

void add_budget_flags(Command& command, Arguments& arguments) {
  command.group = "Budgets";
  audit::Budgets& budgets = arguments.policy.budgets;
  command.add_count("--max-registers", budgets.max_registers, "Of each thread; VGPRs on AMD");
  command.add_count("--max-spills", budgets.max_spills, "Of each kernel");
  command
      .add_switch(
          "--no-spills", [&budgets] { budgets.max_spills = 0; }, "The same as --max-spills 0")
      .excludes = {"--max-spills"};
  command.add_size("--max-shared", budgets.max_shared, "Static shared memory or LDS");
  command.add_size("--max-stack", budgets.max_stack, "Stack or scratch of each thread");
  command.add_size("--max-code-size", budgets.max_code_size, "Of each kernel");
  command.add_count("--min-occupancy", budgets.min_occupancy, "In percent");
  command.add_size("--max-size", arguments.policy.max_size, "Of each file");
  command
      .add_text("--budgets", "FILE.toml", arguments.budget_file,
                "Any of these, with rules and waivers for some kernels")
      .files();
}

void add_exception_flags(Command& command, Arguments& arguments) {
  command.group = "What fails";
  command
      .add_several("--baseline", "FILE", Flag::Takes::OneEach, arguments.baseline,
                   "A binary or a saved report; only regressions from it fail")
      .files();
  command.add_switch("--no-regressions", arguments.policy.no_regressions,
                     "Nothing may get worse, even within budget (implied by --baseline alone)");
  command
      .add_list("--allow", "KIND", arguments.allow,
                "Count these unknowns, but pass: " + join(choices().gaps, ", "))
      .offer(choices().gaps);
  command.add_switch("--allow-unknown", arguments.policy.allow_unknown, "All of those but damage");
}

void add_output_flags(Command& command, audit::Style& style) {
  command.group = output_group;
  command.add_switch("--json", style.json, "Every finding");
  command.add_switch("--demangle", style.demangle, "Add demangled names to JSON");
  command.add_switch("--all", style.all,
                     "List every library, and the kernels of findings that pass");
  command.add_count("--top", style.top, "The rows of each list (default: 10)");
}

}  // namespace

Command define_audit() {
  const auto kept = std::make_shared<Arguments>();
  Command command{
      .name = "audit",
      .summary = "Check that GPU code runs on given cards, and keeps to budgets",
      .examples = {"tilework audit libkernels.so --runs-on H100,H200 --driver 13.0 --no-spills",
                   "tilework audit libkernels.so --baseline main.json"},
      .remark = "The exit status is 1 if anything fails, or could not be checked.",
      .action = [kept] { audit_files(*kept); }};
  add_files(command, kept->files);
  add_card_flags(command, kept->policy);
  add_budget_flags(command, *kept);
  add_exception_flags(command, *kept);
  add_output_flags(command, kept->style);
  add_launch_flags(command, kept->options.launch);
  add_reading_flags(command, kept->options);
  return command;
}

}  // namespace tilework::cli
