#include <algorithm>

#include "api/binding.h"
#include "support/error.h"

namespace tilework::api {
namespace {

using Rule = ir::Launch::GridRule;

constexpr std::int64_t max_blocks = std::int64_t{1} << 62;

Shape tile_counts(const ir::Buffer& buffer, Shape shape) {
  for (std::size_t axis = 0; axis < buffer.tile.size(); ++axis) {
    shape[axis] = (shape[axis] + buffer.tile[axis] - 1) / buffer.tile[axis];
  }
  return shape;
}

/// Says only what is certain, so it has no false alarms.
std::optional<std::string> unread_tiles(const ir::Buffer& buffer, const Shape& shape,
                                        std::int64_t blocks) {
  if (!buffer.is_input || buffer.tile.empty()) return std::nullopt;
  const Shape counts = tile_counts(buffer, shape);
  const std::int64_t total = ir::element_count(counts);
  const auto& [block_axis, loads_per_block] = buffer.coverage;
  if (total > 0 && ((block_axis && counts[*block_axis] > blocks) ||
                    (loads_per_block && total > *loads_per_block * blocks))) {
    return text(
        "the derived grid of {} leaves some of the {} of {} unread; state the grid with GRID or "
        "--grid",
        count_of(blocks, "block"), count_of(total, "tile"), buffer.name);
  }
  return std::nullopt;
}

ChosenGrid derive(const ir::Program& program, const ir::Launch& launch,
                  const std::vector<Shape>& shapes, const WarningHandler& handler) {
  const std::string& file = program.module.source->name;
  const auto warn = [&](std::string message) {
    if (handler)
      handler({.severity = Severity::Warning, .message = std::move(message), .file = file});
  };
  if (launch.grid_rule == Rule::Unknown) {
    fail_in_file(
        file,
        "the program uses BID, but its grid cannot be derived: that takes a tiled OUTPUT and "
        "one axis; state it with GRID or --grid");
  }
  ChosenGrid chosen{{1, 1, 1}, "BID is not used"};
  if (launch.grid_rule == Rule::Tiles) {
    const ir::Buffer& output = program.buffers[launch.grid_buffer];
    chosen = {{ir::element_count(tile_counts(output, shapes[launch.grid_buffer])), 1, 1},
              "one block for each tile of " + output.name};
  }
  const std::int64_t blocks = chosen.grid[0];
  if (blocks > 1 &&
      !ir::contains(program.module.kernels[launch.kernel], ir::Opcode::GetTileBlockId)) {
    warn(
        text("the program does not use BID, so its {} blocks all do the same work at once; for one "
             "block, write GRID 1",
             blocks));
  }
  for (std::size_t i = 0; i < program.buffers.size() && blocks <= INT32_MAX; ++i) {
    if (auto message = unread_tiles(program.buffers[i], shapes[i], blocks))
      warn(std::move(*message));
  }
  return chosen;
}

}  // namespace

ChosenGrid choose_grid(const ir::Program& program, const ir::Launch& launch,
                       const std::vector<Shape>& shapes, std::span<const std::int32_t> stated,
                       const RunOptions& options) {
  ChosenGrid chosen;
  if (options.grid) {
    chosen = {*options.grid, "as given"};
  } else if (launch.grid_rule == Rule::Stated) {
    chosen = {{stated[0], stated[1], stated[2]}, "from GRID"};
  } else {
    chosen = derive(program, launch, shapes, options.warn);
  }
  check_grid(chosen.grid, options.grid ? 1 : 0, options.grid ? ErrorKind::Usage : ErrorKind::Input);
  return chosen;
}

void check_grid(const ir::Grid& grid, std::int64_t least_extent, ErrorKind kind) {
  const auto [least, most] = std::ranges::minmax(grid);
  if (least < least_extent || most > INT32_MAX ||
      grid[0] * grid[1] > max_blocks / std::max<std::int64_t>(grid[2], 1)) {
    throw Error(
        text("the grid is {}, but each axis must be from 1 to {}, with at most 2^62 blocks in all",
             tuple_text(grid), INT32_MAX),
        kind);
  }
}

}  // namespace tilework::api
