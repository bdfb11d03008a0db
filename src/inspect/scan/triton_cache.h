// The metadata that Triton writes beside each kernel that it compiles.
#pragma once

#include <filesystem>
#include <span>

#include "tilework/report.h"

namespace tilework::inspect {

struct TritonMetadata {
  static constexpr std::uint64_t most_bytes = std::uint64_t{1} << 20;

  /// Unset unless Triton wrote this JSON.
  static std::optional<TritonMetadata> in(std::string_view json);
  /// For NAME.cubin or NAME.hsaco, what NAME.json says, if Triton wrote that.
  static std::optional<TritonMetadata> beside(const std::filesystem::path& binary);

  /// All of a Triton kernel's shared memory is dynamic, so its binary states none.
  void describe(std::span<Kernel> kernels) const;

  std::string name;
  std::uint64_t shared_bytes = 0;
};

}  // namespace tilework::inspect
