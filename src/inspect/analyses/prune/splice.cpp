#include "inspect/analyses/prune/splice.h"

#include <algorithm>

#include "support/bytes.h"

namespace tilework::inspect::pruning {

void Splice::copy(std::uint64_t offset, std::uint64_t size) {
  pieces_.push_back({.offset = offset, .size = size});
  size_ += size;
}

void Splice::add(std::string bytes) {
  size_ += bytes.size();
  pieces_.push_back({.bytes = std::move(bytes)});
}

void Splice::add(const Splice& more) {
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  size_ += more.size_;
}

void Splice::pad_to(std::uint64_t size) {
  if (size <= size_) return;
  pieces_.push_back({.size = size - size_});
  size_ = size;
}

void Splice::write(const Storage& source, const Write& write) const {
  constexpr std::uint64_t most = std::uint64_t{1} << 20;
  Scratch scratch;
  for (const Piece& piece : pieces_) {
    if (!piece.bytes.empty()) write(piece.bytes);
    for (std::uint64_t done = 0; done < piece.size; done += most) {
      const std::uint64_t count = std::min(most, piece.size - done);
      piece.offset ? write(source.read(*piece.offset + done, count, scratch.reserve(count)))
                   : write(std::string(count, '\0'));
    }
  }
}

std::string Splice::bytes(const Storage& source) const {
  std::string all;
  write(source, [&](std::string_view piece) { all += piece; });
  return all;
}

Splice edited(const Location& whole, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::pair(edit.offset, edit.size); });
  Splice result;
  std::uint64_t next = whole.offset;
  for (const Edit& edit : edits) {
    if (edit.offset < next || !fits(edit.offset - whole.offset, edit.size, whole.size))
      fail_at(edit.offset, "its tables overlap each other or its GPU code");
    result.copy(next, edit.offset - next);
    result.add(edit.replacement);
    next = edit.offset + edit.size;
  }
  result.copy(next, whole.offset + whole.size - next);
  return result;
}

}  // namespace tilework::inspect::pruning
