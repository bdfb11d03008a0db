// Every byte of some files, in pieces small enough that each has one label for each grouping.
#pragma once

#include <deque>
#include <unordered_map>

#include "inspect/analyses/size/anatomy.h"
#include "tilework/size.h"

namespace tilework::inspect {

/// Numbers each distinct name, from 1.
class Names {
 public:
  static constexpr std::uint32_t none = 0;

  std::uint32_t number(std::string_view name);
  const std::string& operator[](std::uint32_t number) const { return names_[number]; }
  std::size_t size() const { return names_.size(); }

 private:
  std::deque<std::string> names_{""};
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

struct Piece {
  /// In `Pieces::places`.
  std::uint32_t file = 0, library = 0, member = 0, section = 0, target = 0, kind = 0;
  std::uint32_t kernel = 0;  ///< In `Pieces::kernels`.
  /// The outermost compressed stream that it is part of, as stored and once unpacked. 0 is none.
  std::uint32_t stored_stream = 0, unpacked_stream = 0;
  Purpose purpose = Purpose::Host;
  Sizes Leftovers::* leftover = nullptr;  ///< Which kind it is, if no card loads it.
  bool starts_kernel = false;  ///< True for the first of a kernel's pieces, which are adjacent.
  std::uint64_t stored = 0, unpacked = 0, decoded = 0;
};

class Pieces {
 public:
  std::uint32_t new_stream();
  void add(const Piece& piece);
  const std::vector<Piece>& all() const { return pieces_; }

  /// The indices must ascend. A sum is exact if it has all or none of each compressed stream.
  Sizes sum(std::span<const std::uint32_t> indices) const;

  Names places, kernels;

 private:
  std::vector<Piece> pieces_;
  std::vector<std::uint32_t> pieces_in_stream_{0};
};

}  // namespace tilework::inspect
