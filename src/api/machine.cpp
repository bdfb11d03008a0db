// What this machine offers, and how to get what it lacks.
#include "backends/cpu/cpu.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/gpu.h"
#include "backends/cuda/nvcc.h"
#include "backends/cuda/tileiras.h"
#include "support/cache.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "targets/products.h"
#include "tilework/tilework.h"

namespace tilework {
namespace {

/// The first part of a message says what is wrong, and the rest what to do about it.
std::string cause_of(const Error& error) {
  const std::string& message = error.diagnostics().front().message;
  return message.substr(0, message.find("; "));
}

/// `missing` is the finding as it stands if `describe` throws.
Finding look_for(Finding missing, const std::function<std::string()>& describe) {
  try {
    return {missing.subject, true, describe(), missing.needed_for};
  } catch (const Error& error) {
    missing.detail = cause_of(error);
    return missing;
  }
}

Finding find_cpu() {
  const bool is_restricted = environment("TILEWORK_CPU_FEATURES").has_value();
  return look_for({.subject = "CPU",
                   .needed_for = "running without " + option_name("check"),
                   .remedy = is_restricted ? "run `unset TILEWORK_CPU_FEATURES`"
                                           : "use a processor with SSE2 or NEON"},
                  [] {
                    const cpu::Target& target = cpu::host_target();
                    return text("{}, {}, {} with {}-bit vectors", target.cpu,
                                count_of(available_cores(), "core"), target.level,
                                8 * target.vector_bytes);
                  });
}

std::string how_to_install(std::string_view tool, const char* variable) {
  return text("{}in an active virtual environment, run `pip install --upgrade nvidia-cuda-{}`",
              environment(variable) ? text("correct or unset {}; for a new one, ", variable) : "",
              tool);
}

Finding find_tileiras() {
  const std::string install = how_to_install("tileiras", "TILEWORK_TILEIRAS");
  int release = 0;
  Finding finding =
      look_for({.subject = "tileiras",
                .needed_for = "cubins and " + option_name("device", "cuda"),
                .remedy = install},
               [&] {
                 const std::filesystem::path path = cuda::find_tileiras();
                 release = cuda::tileiras_release(path);
                 return text("release {}.{} at {}", ir::major_version, release, path.string());
               });
  if (finding.found && release < static_cast<int>(ir::newest_version)) {
    finding.detail += text(", but some targets and ops need {}", to_string(ir::newest_version));
    finding.remedy = install;
  } else if (finding.found && release > static_cast<int>(ir::newest_version)) {
    finding.detail += text("; Tilework was tested up to {}", to_string(ir::newest_version));
  }
  return finding;
}

Finding find_nvcc() {
  return look_for({.subject = "nvcc",
                   .needed_for = "CUDA Tile C++ in .cu files",
                   .remedy = how_to_install("nvcc", "TILEWORK_NVCC")},
                  [] { return cuda::find_nvcc().string(); });
}

Finding find_gpu() {
  return look_for({.subject = "GPU",
                   .needed_for = option_name("device", "cuda"),
                   .remedy = "on a machine with an NVIDIA GPU, install driver 580 or later from "
                             "nvidia.com/drivers, and check it with `nvidia-smi`"},
                  [] { return cuda::Driver().description(); });
}

std::string describe_cache() {
  const Cache cache = Cache::for_user();
  if (const std::optional<std::string> fault = cache.fault()) throw Error(*fault);
  return cache.folder();
}

Finding find_cache() {
  return look_for({.subject = "cache",
                   .needed_for = "compiling each kernel only once",
                   .remedy = "run `export TILEWORK_CACHE_DIR=DIR` with a folder that you alone can "
                             "write, or `chmod go-w` on one of yours that others can"},
                  describe_cache);
}

}  // namespace

std::string_view version() { return TILEWORK_VERSION; }

std::string detect_gpu_arch() { return cuda::detect_architecture(); }

std::string gpu_arch_of(std::string_view name) {
  return targets::target_of_product(name).value_or(std::string(name));
}

std::vector<Finding> survey_machine() {
  return {find_cpu(), find_tileiras(), find_nvcc(), find_gpu(), find_cache()};
}

}  // namespace tilework
