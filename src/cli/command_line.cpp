// Picks the command, and turns failures into messages and exit statuses.
#include "cli/command_line.h"

#include <algorithm>
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/parser.h"
#include "support/error.h"
#include "support/files.h"
#include "support/spelling.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

enum ExitStatus : std::uint8_t { Success, BadInput, WrongUsage, Missing };

void dispatch(const Words& arguments, const Package* package) {
  Commands all{define_run(),     define_compile(), define_show(),         define_convert(package),
               define_inspect(), define_size(),    define_diff(),         define_audit(),
               define_extract(), define_prune(),   define_doctor(package)};
  all.push_back(define_completions(all));
  all.push_back(define_help(all));
  if (arguments.empty()) {
    refuse("a command is required: {}; see `tilework --help`", join(names_of(all), ", "));
  }
  const std::string& first = arguments.front();
  if (first == "--version") return write_stdout(text("tilework {}\n", version()));
  const Command& command = command_named(all, first == "--help" || first == "-h" ? "help" : first);
  if (parse(command, std::span(arguments).subspan(1)) == Request::Help)
    return write_stdout(help_page(command));
  command.action();
}

}  // namespace

std::string as_flag(std::string_view id, std::string_view value) {
  std::string flag = text("--{}{}", value == "false" ? "no-" : "", id);
  std::ranges::replace(flag, '_', '-');
  if (value.empty() || value == "false") return flag;
  return text("{}{}{}", flag, id == "compress_modes" ? '=' : ' ', value);
}

Words names_of(const Commands& all) {
  Words names;
  names.reserve(all.size());
  for (const Command& command : all) names.push_back(command.name);
  return names;
}

const Command& command_named(const Commands& all, const std::string& name) {
  if (!suggestion(name, Words{"--version"}).empty())
    refuse("'{}' is no command; did you mean --version?", excerpt_of(name));
  return all[read_word(name, names_of(all), "command")];
}

int run_command_line(int argc, const char* const* argv, const Package* package) {
  try {
    spell_options(as_flag);
    catch_interrupt();
    dispatch(Words(argv + std::min(argc, 1), argv + argc), package);
    flush_stdout();
    exit_if_interrupted();
    return Success;
  } catch (const Error& error) {
    exit_if_interrupted();
    for (const Diagnostic& diagnostic : error.diagnostics()) report(diagnostic);
    if (error.kind() == ErrorKind::Usage) return WrongUsage;
    return error.kind() == ErrorKind::Unavailable ? Missing : BadInput;
  } catch (const std::bad_alloc&) {
    report({.message = "out of memory"});
  } catch (const std::exception& error) {
    report({.message = error.what()});
  }
  return BadInput;
}

}  // namespace tilework::cli
