// The processor that code is generated for.
#pragma once

#include <string>

namespace tilework::cpu {

struct Target {
  std::string cpu;       ///< LLVM's name for it.
  std::string features;  ///< In LLVM's form: "+avx2,-avx512f".
  int vector_bytes = 16;
  int vector_registers = 16;
  std::string instruction_set;  ///< SLEEF's name for it, such as "avx2".
  int maths_bytes = 16;         ///< The width of SLEEF's functions for that set.
};

Target host_target();

}  // namespace tilework::cpu
