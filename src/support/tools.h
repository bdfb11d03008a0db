// Where other programs may be, NVIDIA's above all.
#pragma once

#include <filesystem>
#include <vector>

namespace tilework {

/// Each program of this name on PATH, under CUDA_HOME, and then in the wheels of Python's
/// environments. If `variable` is set, only the one that it names, and Error if there is none.
std::vector<std::filesystem::path> find_tools(const std::string& name, const char* variable);

}  // namespace tilework
