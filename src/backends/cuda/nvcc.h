// CUDA Tile C++, which the user's nvcc turns into Tile IR with no GPU.
#pragma once

#include <filesystem>

#include "ir/module.h"

namespace tilework::cuda {

/// The first that knows CUDA Tile C++. Throws Error if there is none.
std::filesystem::path find_nvcc();

/// The file's `__tile_global__` kernels, with the names that their parameters have in the source.
ir::Module read_tile_cpp(const std::filesystem::path& path);

}  // namespace tilework::cuda
