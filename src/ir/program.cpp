#include "ir/program.h"

#include "ir/memory_roots.h"
#include "support/text.h"

namespace tilework::ir {

std::vector<BufferUse> buffer_uses(const Program& program) {
  std::vector<BufferUse> uses(program.buffers.size());
  for (const Launch& launch : program.launches) {
    const Kernel& kernel = program.module.kernels[launch.kernel];
    const MemoryRoots roots(kernel);
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      if (launch.arguments[i].kind != Argument::Kind::Buffer) continue;
      BufferUse& use = uses[launch.arguments[i].index];
      use.read = use.read || roots.is_read(kernel.body.arguments[i]);
      use.written = use.written || roots.is_written(kernel.body.arguments[i]);
    }
    for (const std::size_t buffer : launch.indirect_buffers)
      uses[buffer] = {roots.is_read({}), roots.is_written({})};
  }
  return uses;
}

Grid block_id(const Grid& grid, std::int64_t index) {
  return {index % grid[0], index / grid[0] % grid[1], index / grid[0] / grid[1]};
}

Error block_error(const Module& module, const Op& op, const std::string& message, const Grid& grid,
                  std::int64_t index) {
  return module.error(op.at, block_count(grid) == 1
                                 ? message
                                 : text("{} (in {})", message, block_text(grid, index)));
}

std::string block_text(const Grid& grid, std::int64_t index) {
  return "block " +
         (block_count(grid) == grid[0] ? std::to_string(index) : tuple_text(block_id(grid, index)));
}

}  // namespace tilework::ir
