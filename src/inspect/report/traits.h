// Questions about objects and kernels that several analyses ask.
#pragma once

#include <algorithm>

#include <span>
#include "tilework/report.h"

namespace tilework::inspect {

inline constexpr std::uint8_t os_abi_hsa = 64;
inline constexpr std::uint8_t os_abi_pal = 65;
/// Before code objects v4, a feature that is not on is off. From then it may be either.
inline constexpr std::uint8_t abi_of_v4 = 2;

/// The format of an archive that is a layer of a container image.
inline constexpr std::string_view layer_format = "layer";

inline bool holds_file(const Object& object) {
  return object.kind == Kind::Member || object.kind == Kind::Stream;
}

/// A payload that is all of a compressed stream takes up that stream's bytes.
inline std::uint64_t stored_size(const Object& payload, const Object* parent) {
  const bool fills_stream = parent != nullptr && parent->kind == Kind::Stream &&
                            parent->decoded_size == payload.location.size;
  return (fills_stream ? *parent : payload).location.size;
}

/// Whether this is a section of link inputs in a host that has been linked. The linked code is then
/// in another of its sections.
inline bool is_left_by_linker(const Object& section, std::span<const Object* const> siblings) {
  return section.name.value_or("").starts_with("__nv_rel") &&
         std::ranges::any_of(siblings, [](const Object* other) {
           return other->kind == Kind::Section && other->name.value_or("").starts_with(".nv_fatb");
         });
}

/// A payload, other than a bundle's entry for the host.
inline bool holds_gpu_code(const Object& object) {
  return is_payload(object.kind) && object.kind != Kind::Host;
}

/// GPU code that no filter has left out.
inline bool is_selected_code(const Object& object) {
  return holds_gpu_code(object) && object.inspection != Inspection::NotSelected;
}

/// Damaged or past a limit, so one of the file's errors is about it.
inline bool has_failed(const Object& object) {
  return object.inspection == Inspection::Malformed || object.inspection == Inspection::Capacity;
}

constexpr bool is_compiled(Kind kind) { return kind == Kind::Cubin || kind == Kind::CodeObject; }

/// The number of threads in a block of these extents, unless no block can be that large.
inline Count thread_count(const std::array<std::uint32_t, 3>& extents) {
  constexpr std::uint32_t far_too_many = 1U << 20U;
  if (std::ranges::max(extents) > far_too_many) return std::nullopt;
  return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

inline Count occupancy_percent(const Kernel& kernel) {
  return kernel.occupancy ? Count(kernel.occupancy->percent()) : std::nullopt;
}

}  // namespace tilework::inspect
