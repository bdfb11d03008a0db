// The IR as text, close to the notation of NVIDIA's specification.
#pragma once

#include "ir/module.h"

namespace tilework::ir {

/// Two kernels that print alike behave alike, so the text can key a cache. Positions are left out.
std::string to_string(const Kernel& kernel);
std::string to_string(const Module& module);

}  // namespace tilework::ir
