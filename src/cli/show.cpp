#include "cli/commands.h"
#include "cli/console.h"
#include "support/files.h"

namespace tilework::cli {

void show(const std::string& path, const CompileOptions& options) {
  write_stdout(load_program(path).ir_text(options));
}

}  // namespace tilework::cli
