// Kernels' instructions, from the user's nvdisasm or llvm-objdump, without what varies by chance.
#pragma once

#include <map>

#include "tilework/diff.h"

namespace tilework::inspect {

struct Listing {
  /// Addresses are left out, and a register is only its class.
  std::vector<std::string> instructions;
  InstructionMix mix;
};

/// One for each name, from a cubin or a code object. Throws Error if there is no tool that reads
/// it.
std::map<std::string, Listing> disassemble(Kind kind, std::string_view payload,
                                           const std::vector<std::string>& symbols,
                                           const Options& options);

}  // namespace tilework::inspect
