#include "cli/commands.h"
#include "cli/console.h"
#include "support/files.h"

namespace tilework::cli {

void show(const CompileArguments& arguments) {
  const Program program = load_program(arguments.program, arguments.target);
  write_stdout(arguments.ir ? program.ir_text(arguments.options)
                            : program.listing(arguments.options));
}

}  // namespace tilework::cli
