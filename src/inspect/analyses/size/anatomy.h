// What the decoded bytes of one payload are, and which kernel each belongs to.
#pragma once

#include "tilework/inspect.h"

namespace tilework::inspect {

/// What bytes are for. docs/size.md describes each.
enum class Purpose : std::uint8_t {
  Code,
  Mercury,
  Constants,
  Data,
  Debug,
  Symbols,
  Metadata,
  Ptx,
  Intermediate,
  Headers,
  Host,
  Deleted,
  Unread,
};

std::string_view to_string(Purpose purpose);

struct Share {
  static constexpr std::uint32_t no_kernel = UINT32_MAX;

  std::uint32_t kernel = no_kernel;  ///< An index into the payload's kernels.
  Purpose purpose = Purpose::Headers;
  std::uint64_t bytes = 0;
  bool is_strippable = false;
};

/// The shares add up to the payload, and each kernel has at least one.
std::vector<Share> dissect(const Object& object, std::string_view bytes,
                           std::span<const Kernel> kernels, const Options& options);

}  // namespace tilework::inspect
