// The routines that generated code calls, other than those that report to the launch.
#include <algorithm>
#include <cstring>

#include "cpu/abi.h"

// Only the addresses of these are taken here. SLEEF's header would hide the declarations for
// instruction sets that this file is not compiled for.
// clang-format off
#define SLEEF_OF_TYPE(F, type, set)                              \
  F(Sleef_exp##type##_u10##set)   F(Sleef_log##type##_u10##set)  \
  F(Sleef_sin##type##_u10##set)   F(Sleef_cos##type##_u10##set)  \
  F(Sleef_tan##type##_u10##set)   F(Sleef_tanh##type##_u10##set) \
  F(Sleef_atan2##type##_u10##set) F(Sleef_pow##type##_u10##set)
#define SLEEF(F, floats, doubles, set) SLEEF_OF_TYPE(F, floats, set) SLEEF_OF_TYPE(F, doubles, set)
#define LIBM(F, name) F(name) F(name##f)
#define PORTABLE(F)                                                              \
  LIBM(F, exp) LIBM(F, log) LIBM(F, sin) LIBM(F, cos) LIBM(F, tan) LIBM(F, tanh) \
  LIBM(F, atan2) LIBM(F, pow) LIBM(F, fmod) F(memcpy) F(memmove) F(memset)
#if defined(__x86_64__)
#define EXTERNAL(F)                                                                    \
  PORTABLE(F) SLEEF(F, f4, d2, sse2) SLEEF(F, f8, d4, avx2) SLEEF(F, f16, d8, avx512f) \
  F(__extendhfsf2) F(__truncsfhf2)
// clang-format on
#elif defined(__aarch64__)
#define EXTERNAL(F) PORTABLE(F) SLEEF(F, f4, d2, advsimd)
#else
#error "The CPU back end generates code for x86-64 and AArch64"
#endif

#define DECLARE(name) extern "C" void external_##name() __asm__(#name);
EXTERNAL(DECLARE)

namespace tilework::cpu {
namespace {

template <bool Stores>
void copy_edge(std::byte* tile, std::byte* array, std::span<const EdgeAxis> axes,
               std::int64_t element_size) {
  const auto copy = [](std::byte* in_tile, std::byte* in_array, std::int64_t bytes) {
    std::memcpy(Stores ? in_array : in_tile, Stores ? in_tile : in_array,
                static_cast<std::size_t>(bytes));
  };
  const EdgeAxis& axis = axes.front();
  const std::int64_t count = std::clamp<std::int64_t>(axis.available, 0, axis.size);
  std::int64_t slice = element_size;
  for (const EdgeAxis& inner : axes.subspan(1)) slice *= inner.size;
  if (axes.size() == 1 && axis.stride == element_size) {
    copy(tile, array, count * element_size);
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      if (axes.size() == 1) {
        copy(tile + i * slice, array + i * axis.stride, element_size);
      } else {
        copy_edge<Stores>(tile + i * slice, array + i * axis.stride, axes.subspan(1), element_size);
      }
    }
  }
  if (!Stores)
    std::memset(tile + count * slice, 0, static_cast<std::size_t>((axis.size - count) * slice));
}

}  // namespace

void tilework_load_edge(std::byte* tile, std::byte* origin, const EdgeAxis* axes, std::int64_t rank,
                        std::int64_t element_size) {
  copy_edge<false>(tile, origin, {axes, static_cast<std::size_t>(rank)}, element_size);
}

void tilework_store_edge(std::byte* tile, std::byte* origin, const EdgeAxis* axes,
                         std::int64_t rank, std::int64_t element_size) {
  copy_edge<true>(tile, origin, {axes, static_cast<std::size_t>(rank)}, element_size);
}

std::vector<const ir::Op*> reporting_ops(const ir::Kernel& kernel) {
  std::vector<const ir::Op*> ops;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode == ir::Opcode::Print || op.opcode == ir::Opcode::Assert) ops.push_back(&op);
  });
  return ops;
}

std::vector<RuntimeSymbol> runtime_symbols() {
#define OWN(name) {#name, reinterpret_cast<void (*)()>(name)},
#define ENTRY(name) {#name, external_##name},
  return {OWN(tilework_load_edge) OWN(tilework_store_edge) OWN(tilework_print) OWN(tilework_fail)
              EXTERNAL(ENTRY)};
}

}  // namespace tilework::cpu
