// The whole public API.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tilework/array.h"
#include "tilework/audit.h"
#include "tilework/choices.h"
#include "tilework/diff.h"
#include "tilework/error.h"
#include "tilework/inspect.h"
#include "tilework/kernel.h"
#include "tilework/program.h"
#include "tilework/prune.h"
#include "tilework/saved.h"
#include "tilework/size.h"

#pragma GCC visibility push(default)
namespace tilework {

std::string_view version();

/// Device 0's architecture, or sm_120 if there is no device that Tile IR supports.
std::string detect_gpu_arch();
/// "sm_90" for a card's name such as "H100". Any other name is returned as it is.
std::string gpu_arch_of(std::string_view name);

struct Finding {
  std::string subject;
  bool found = false;
  std::string detail;      ///< What was found, or else why nothing was.
  std::string needed_for;  ///< Such as "--device cuda".
  std::string remedy;      ///< How to get it, or a newer one. Empty if all is well.
};

/// What this machine offers: its processor, tileiras, nvcc, a GPU and the cache.
std::vector<Finding> survey_machine();

}  // namespace tilework
#pragma GCC visibility pop
