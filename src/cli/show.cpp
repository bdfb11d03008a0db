#include "cli/commands.h"
#include "cli/console.h"

namespace tilework::cli {

void show(const std::string& path, const CompileOptions& options) {
  print_result(load_program(path).ir_text(options));
}

}  // namespace tilework::cli
