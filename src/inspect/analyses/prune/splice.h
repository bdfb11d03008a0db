// New content for a binary, made mostly of ranges of the old one, which are read only when written.
#pragma once

#include "inspect/io/storage.h"
#include "tilework/inspect.h"

namespace tilework::inspect::pruning {

class Splice {
 public:
  Splice() = default;
  explicit Splice(std::string bytes) { add(std::move(bytes)); }

  void copy(std::uint64_t offset, std::uint64_t size);
  void add(std::string bytes);
  void add(const Splice& more);
  /// Adds zeros until it has this size.
  void pad_to(std::uint64_t size);

  std::uint64_t size() const { return size_; }
  void write(const Storage& source, const Write& write) const;
  std::string bytes(const Storage& source) const;

 private:
  /// Its bytes, or if there are none a range of the source, or without that zeros.
  struct Piece {
    std::string bytes;
    Count offset;
    std::uint64_t size = 0;
  };

  std::vector<Piece> pieces_;
  std::uint64_t size_ = 0;
};

struct Edit {
  std::uint64_t offset = 0, size = 0;
  Splice replacement;
};

/// That range of the source, with the edits made. Throws Error if any overlap, or lie outside it.
Splice edited(const Location& whole, std::vector<Edit> edits);

template <std::unsigned_integral Number>
Edit number_at(std::uint64_t offset, Number value) {
  return {offset, sizeof value,
          Splice(std::string(reinterpret_cast<const char*>(&value), sizeof value))};
}

}  // namespace tilework::inspect::pruning
