// The parts of a kernel's name that last from one build to the next.
#pragma once

#include <string>
#include <string_view>

namespace tilework::inspect {

struct StableName {
  /// Without the hashes that nvcc and clang give to names with internal linkage, which change with
  /// the source's path and even from run to run. It is still mangled.
  std::string name;
  /// The source file that nvcc names beside its hash, such as "gemm_cu". Otherwise empty.
  std::string unit;
};

StableName stable_name(std::string_view stored);

/// A name that holds a lambda, demangled and without the numbers that tell the lambdas of one
/// function apart. Any other name is returned as it is.
std::string without_lambda_numbers(const std::string& mangled);

/// A demangled name without its final list of parameters.
std::string_view without_signature(std::string_view demangled);

}  // namespace tilework::inspect
