// What the parsers of hosts and containers make: a tree of objects, from their headers alone.
#pragma once

#include "inspect/io/region.h"

namespace tilework::inspect {

struct Part {
  enum class Contents : std::uint8_t {
    Listed,   ///< `members` is all of it.
    File,     ///< A file of any kind, to be identified once it is decoded.
    Bundle,   ///< An offload bundle, to be listed once it is decoded.
    Archive,  ///< Tar or cpio, whose members can only be taken in turn.
    Unsized,  ///< A file or an archive, whose size shows only once it is decoded.
  };
  /// Of the decoded bytes.
  enum class Checksum : std::uint8_t { None, Crc32, Md5Prefix };

  /// Adds a member whose stored bytes are `stored`. It is valid until the next is added.
  Part& add(Kind kind, const Region& stored);
  /// Adds a member for bytes that should have been something and are not.
  Part& add_damaged(const Region& stored, Fault fault);
  /// Says that some of this cannot be read, though nothing is wrong with it.
  void limit(Inspection status, std::string reason);

  Object object;
  Contents contents = Contents::Listed;
  Checksum checksum = Checksum::None;
  std::uint64_t expected_checksum = 0;
  std::vector<Part> members;
  std::vector<Fault> faults;
};

/// How much of a region a container took up.
struct Taken {
  std::uint64_t size = 0;
  bool open_ended = false;  ///< It is damaged or unknown, and may go on past `size`.
};

}  // namespace tilework::inspect
