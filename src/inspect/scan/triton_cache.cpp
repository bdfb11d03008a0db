#include "inspect/scan/triton_cache.h"

#include "inspect/io/quota.h"
#include "support/json_file.h"

namespace tilework::inspect {

std::optional<TritonMetadata> TritonMetadata::beside(const std::filesystem::path& binary) {
  if (binary.extension() != ".cubin" && binary.extension() != ".hsaco") return std::nullopt;
  const std::filesystem::path path = std::filesystem::path(binary).replace_extension(".json");
  std::error_code ignored;
  Json metadata;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      attempt([&] { metadata = read_object(path); }) || !metadata.contains("num_warps") ||
      !metadata["name"].is_string() || !metadata["shared"].is_number_unsigned())
    return std::nullopt;
  return TritonMetadata{metadata["name"].get<std::string>(),
                        metadata["shared"].get<std::uint64_t>()};
}

void TritonMetadata::describe(std::span<Kernel> kernels) const {
  for (Kernel& kernel : kernels) {
    if (kernel.name == name) kernel.launch_shared_bytes = shared_bytes;
  }
}

}  // namespace tilework::inspect
