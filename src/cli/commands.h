// The commands. Each is in the file of its name, with its flags. Failures throw Error.
#pragma once

#include "cli/command.h"

namespace tilework::cli {

struct Package;
using Commands = std::vector<Command>;

Command define_run();
Command define_compile();
Command define_show();
Command define_inspect();
Command define_size();
Command define_diff();
Command define_audit();
Command define_extract();
Command define_prune();

/// `package` is null in the standalone program.
Command define_convert(const Package* package);
Command define_doctor(const Package* package);

/// These two read `all` when they act, so they may be added to it.
Command define_completions(const Commands& all);
Command define_help(const Commands& all);

Words names_of(const Commands& all);
/// Throws Error, with any name that is near, if there is none.
const Command& command_named(const Commands& all, const std::string& name);

std::string help_page(const Commands& all);
std::string help_page(const Command& command);

}  // namespace tilework::cli
