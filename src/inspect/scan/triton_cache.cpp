#include "inspect/scan/triton_cache.h"

#include "inspect/io/quota.h"
#include "support/files.h"
#include "support/json_file.h"

namespace tilework::inspect {

std::optional<TritonMetadata> TritonMetadata::in(std::string_view json) {
  Json metadata;
  if (json.find("\"num_warps\"") == std::string_view::npos ||
      attempt([&] { metadata = parse_object(json, {}); }) || !metadata["name"].is_string() ||
      !metadata["shared"].is_number_unsigned())
    return std::nullopt;
  return TritonMetadata{metadata["name"].get<std::string>(),
                        metadata["shared"].get<std::uint64_t>()};
}

std::optional<TritonMetadata> TritonMetadata::beside(const std::filesystem::path& binary) {
  if (binary.extension() != ".cubin" && binary.extension() != ".hsaco") return std::nullopt;
  const std::filesystem::path path = std::filesystem::path(binary).replace_extension(".json");
  std::error_code ignored;
  std::string json;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      attempt([&] { json = read_file(path, most_bytes); }))
    return std::nullopt;
  return in(json);
}

void TritonMetadata::describe(std::span<Kernel> kernels) const {
  for (Kernel& kernel : kernels) {
    if (kernel.name == name) kernel.launch_shared_bytes = shared_bytes;
  }
}

}  // namespace tilework::inspect
