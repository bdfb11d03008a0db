// The typing rule of each op. The verifier has checked the op's structure before it asks.
#pragma once

#include "ir/module.h"

namespace tilework::ir {

/// What is wrong with the type, or nothing.
std::string_view type_fault(const Type& type);

/// What is wrong with the types of the op's operands and results, or nothing.
std::string_view typing_fault(const Module& module, const Kernel& kernel, const Op& op);

}  // namespace tilework::ir
