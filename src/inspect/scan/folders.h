// The files that a folder stands for.
#pragma once

#include <filesystem>

#include "inspect/scan/layers.h"

namespace tilework::inspect {

struct Input {
  std::filesystem::path path;
  bool from_folder = false;
  Text error;
  std::optional<Layer> layer;
};

/// In order of their paths, but with an image's layers last and from the top down. Links are
/// followed, and what has several names is listed once.
std::vector<Input> files_under(const std::filesystem::path& root);

}  // namespace tilework::inspect
