// The routines that generated code calls, other than those that report to the launch.
#include <algorithm>
#include <cstring>

#include "backends/cpu/abi.h"
#include "ir/semantics.h"

// Only the addresses of these are taken here. SLEEF's header would hide the declarations for
// instruction sets that this file is not compiled for.
// clang-format off
#define MATHS(M, ...)                                                                     \
  M(exp, __VA_ARGS__)  M(exp2, __VA_ARGS__) M(log, __VA_ARGS__)   M(log2, __VA_ARGS__)    \
  M(sin, __VA_ARGS__)  M(cos, __VA_ARGS__)  M(tan, __VA_ARGS__)   M(sinh, __VA_ARGS__)    \
  M(cosh, __VA_ARGS__) M(tanh, __VA_ARGS__) M(atan2, __VA_ARGS__) M(pow, __VA_ARGS__)
#define IN_SLEEF(name, F, type, set) F(Sleef_##name##type##_u10##set)
#define IN_LIBM(name, F) F(name) F(name##f)
#define SLEEF(F, floats, doubles, set) \
  MATHS(IN_SLEEF, F, floats, set) MATHS(IN_SLEEF, F, doubles, set)
#define PORTABLE(F)                                                                       \
  MATHS(IN_LIBM, F) IN_LIBM(fmod, F) IN_LIBM(fma, F) IN_LIBM(ceil, F) IN_LIBM(floor, F)   \
  F(memcpy) F(memmove) F(memset)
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

constexpr std::int64_t piece_bytes = 16;
constexpr std::int64_t longest_short_row_bytes = 192;

/// `Element` is an unsigned integer of the width that an element has in a tile.
template <bool Stores, typename Element>
class EdgeCopier {
 public:
  explicit EdgeCopier(const EdgeCopy& copy) : copy_(copy) {}

  void run(Element* tile, std::uint64_t at, std::span<const EdgeAxis> axes) const {
    if (axes.empty()) return move(*tile, at);
    const EdgeAxis& axis = axes.front();
    const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(axis.available, 0));
    const auto size = static_cast<std::uint64_t>(axis.size);
    if (axes.size() == 1 && axis.stride == 1 && axis.picks == nullptr && copy_.element_bits != 4) {
      const std::uint64_t inside = std::min(count, size);
      if (inside > 0)
        std::memcpy(Stores ? place(at) : tile, Stores ? tile : place(at), inside * sizeof(Element));
      return pad(tile + inside, size - inside);
    }
    if (axes.size() == 2 && axis.picks == nullptr && is_short_row(axes[1]))
      return move_short_rows(tile, at, axis, axes[1]);
    std::uint64_t slice = 1;
    for (const EdgeAxis& inner : axes.subspan(1)) slice *= inner.size;
    const std::uint64_t visited = axis.picks != nullptr ? size : std::min(count, size);
    pad(tile + visited * slice, (size - visited) * slice);
    for (std::uint64_t i = 0; i < visited; ++i) {
      const std::uint64_t index = axis.picks != nullptr ? axis.picks[i] : i;
      if (index >= count) {
        pad(tile + i * slice, slice);
      } else if (axes.size() == 1) {
        move(tile[i], at + index * axis.stride);
      } else {
        run(tile + i * slice, at + index * axis.stride, axes.subspan(1));
      }
    }
  }

 private:
  /// A stride may be negative.
  Element* place(std::uint64_t at) const {
    return reinterpret_cast<Element*>(copy_.array) + static_cast<std::ptrdiff_t>(at);
  }

  bool is_short_row(const EdgeAxis& row) const {
    const std::int64_t bytes =
        std::clamp<std::int64_t>(row.available, 0, row.size) * std::int64_t{sizeof(Element)};
    return row.stride == 1 && row.picks == nullptr && copy_.element_bits != 4 &&
           bytes >= piece_bytes && bytes <= longest_short_row_bytes;
  }

  /// Calls for each row would take longer than the copying. The last piece of a row overlaps the
  /// one before.
  void move_short_rows(Element* tile, std::uint64_t at, const EdgeAxis& down,
                       const EdgeAxis& across) const {
    const std::int64_t rows = std::clamp<std::int64_t>(down.available, 0, down.size);
    const std::int64_t bytes =
        std::min(across.available, across.size) * std::int64_t{sizeof(Element)};
    const std::int64_t whole_rows = across.available >= across.size ? rows : 0;
    const std::int64_t length = across.size;
    pad(tile + whole_rows * length, (down.size - whole_rows) * length);
    Element* inside = place(at);
    for (std::int64_t row = 0, stride = down.stride; row < rows; ++row) {
      Element* in_array = inside + row * stride;
      auto* to = reinterpret_cast<std::byte*>(Stores ? in_array : tile + row * length);
      const auto* from =
          reinterpret_cast<const std::byte*>(Stores ? tile + row * length : in_array);
      for (std::int64_t done = 0; done < bytes; done += piece_bytes) {
        const std::int64_t first = std::min(done, bytes - piece_bytes);
        std::memcpy(to + first, from + first, piece_bytes);
      }
    }
  }

  void pad(Element* first, std::uint64_t count) const {
    if (Stores || count == 0) return;
    if (copy_.padding == 0) {
      std::memset(first, 0, count * sizeof(Element));
    } else {
      std::fill_n(first, count, static_cast<Element>(copy_.padding));
    }
  }

  void move(Element& element, std::uint64_t at) const {
    if (sizeof(Element) > 1 || copy_.element_bits != 4) {
      Stores ? *place(at) = element : element = *place(at);
      return;
    }
    // The byte's other half may be another thread's.
    const std::atomic_ref<Element> pair(*place(at / 2));
    const unsigned shift = at % 2 * 4;
    if (Stores) {
      pair.fetch_and(0xF0U >> shift, std::memory_order_relaxed);
      pair.fetch_or((element & 0xFU) << shift, std::memory_order_relaxed);
    } else {
      element = pair.load(std::memory_order_relaxed) >> shift & 0xFU;
    }
  }

  const EdgeCopy& copy_;
};

template <bool Stores>
void copy_edge(const EdgeCopy& copy) {
  const auto as = [&]<typename Element>(Element) {
    EdgeCopier<Stores, Element>(copy).run(reinterpret_cast<Element*>(copy.tile), copy.first,
                                          {copy.axes, static_cast<std::size_t>(copy.rank)});
  };
  if (copy.element_bits == 64) return as(std::uint64_t{});
  if (copy.element_bits == 32) return as(std::uint32_t{});
  return copy.element_bits == 16 ? as(std::uint16_t{}) : as(std::uint8_t{});
}

}  // namespace

void tilework_load_edge(const EdgeCopy* copy) { copy_edge<false>(*copy); }
void tilework_store_edge(const EdgeCopy* copy) { copy_edge<true>(*copy); }

void tilework_pack(std::uint8_t* bytes, const std::uint8_t* elements, std::int64_t count,
                   std::int64_t bits) {
  std::fill_n(bytes, count * bits / 8, 0);
  for (std::int64_t i = 0; i < count; ++i) bytes[i * bits / 8] |= elements[i] << (i * bits % 8);
}

void tilework_unpack(std::uint8_t* elements, const std::uint8_t* bytes, std::int64_t count,
                     std::int64_t bits) {
  for (std::int64_t i = 0; i < count; ++i)
    elements[i] = bytes[i * bits / 8] >> (i * bits % 8) & ((1U << bits) - 1);
}

void tilework_round(std::int64_t opcode, std::int64_t type, std::int64_t mode, std::int64_t lanes,
                    const double* operands, ir::Bits* results) {
  for (std::int64_t i = 0; i < lanes; ++i) {
    results[i] = ir::rounded_op(static_cast<ir::Opcode>(opcode), static_cast<ir::Scalar>(type),
                                static_cast<Rounding>(mode), operands[i], operands[lanes + i],
                                operands[2 * lanes + i]);
  }
}

std::vector<RuntimeSymbol> runtime_symbols() {
#define OWN(name) {#name, reinterpret_cast<void (*)()>(name)},
#define ENTRY(name) {#name, external_##name},
  return {OWN(tilework_load_edge) OWN(tilework_store_edge) OWN(tilework_pack) OWN(tilework_unpack)
              OWN(tilework_round) OWN(tilework_pause) OWN(tilework_spin) OWN(tilework_watch)
                  OWN(tilework_check_pointers) OWN(tilework_check_tile) OWN(tilework_print)
                      OWN(tilework_fail) EXTERNAL(ENTRY)};
}

}  // namespace tilework::cpu
