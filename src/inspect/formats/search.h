// Finding containers, bare payloads and compressed streams of either among other bytes.
#pragma once

#include "inspect/formats/part.h"

namespace tilework::inspect {

enum class Expect : std::uint8_t {
  Containers,  ///< Anything but containers and zero padding is damage.
  AnyData,
  Source,  ///< PTX in it is an example or a template, and not code that is loaded.
};

/// Adds what the region holds to `parent`.
void search(Part& parent, const Region& region, Expect expect, Discovery& discovery);

/// Whether these bytes hold what looks like the start of a container, a GPU's ELF or LTO-IR.
bool shows_binary_code(const Bytes& bytes);

/// The kind of container whose magic number starts these bytes.
std::optional<Kind> container_kind(const Bytes& head);

}  // namespace tilework::inspect
