// Writes a module as Tile IR bytecode, with line information.
#pragma once

#include "ir/module.h"

namespace tilework::bytecode {

inline constexpr ir::Version oldest_written = ir::Version::V13_2;
inline constexpr ir::Version newest_written = ir::Version::V13_4;

struct WriteOptions {
  ir::Version version = oldest_written;
  std::optional<int> num_ctas;  ///< A hint for the target named below.
  std::string target;
};

/// The oldest version that can hold the module and that Tilework writes.
ir::Version oldest_version(const ir::Module& module);

/// Throws Error at an op that the version lacks.
std::string write(const ir::Module& module, const WriteOptions& options);

}  // namespace tilework::bytecode
