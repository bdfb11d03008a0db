// Nests pieces into a tree of groups.

#include <algorithm>
#include <numeric>

#include "inspect/analyses/size/pieces.h"
#include "inspect/io/threads.h"
#include "inspect/report/demangle.h"
#include "inspect/report/messages.h"
#include "support/text.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::array<std::string_view, grouping_count> words{
    "file", "member", "section", "target", "kind", "part", "family", "kernel", "library"};

/// A name's number, or past all of those, the purpose of a piece that has no such name.
using Key = std::uint64_t;
constexpr Key first_label = Key{1} << 32U;
constexpr Key outside = first_label + UINT8_MAX + 1;

class Grouper {
 public:
  Grouper(const Pieces& pieces, std::span<const Grouping> by) : pieces_(pieces) {
    const bool by_family = std::ranges::count(by, Grouping::Family) > 0;
    if (!by_family && std::ranges::count(by, Grouping::Kernel) == 0) return;
    demangled_.resize(pieces.kernels.size());
    for_each_index(demangled_.size(), [&](std::size_t i) {
      if (i > 0) demangled_[i] = demangle(pieces.kernels[i]);
    });
    if (!by_family) return;
    family_of_.resize(demangled_.size());
    for (std::size_t i = 1; i < demangled_.size(); ++i)
      family_of_[i] = families_.number(family_name(pieces.kernels[i], demangled_[i]));
  }

  void fill(SizeGroup& group, std::span<std::uint32_t> indices,
            std::span<const Grouping> by) const {
    group.size = pieces_.sum(indices);
    for (const std::uint32_t index : indices)
      group.kernels += pieces_.all()[index].starts_kernel ? 1 : 0;
    if (by.empty()) return;
    const auto key = [&](std::uint32_t index) { return key_of(pieces_.all()[index], by.front()); };
    std::ranges::stable_sort(indices, {}, key);
    while (!indices.empty()) {
      const Key first = key(indices.front());
      const std::size_t count = std::ranges::upper_bound(indices, first, {}, key) - indices.begin();
      SizeGroup& child = group.children.emplace_back();
      child.name = name_of(first, by.front());
      child.is_label = first >= first_label && by.front() != Grouping::Part;
      fill(child, indices.first(count), by.subspan(1));
      indices = indices.subspan(count);
    }
    std::ranges::stable_sort(group.children, std::greater{}, [](const SizeGroup& child) {
      return std::pair(child.size.stored, child.size.decoded);
    });
    // Such a child would only repeat its parent.
    if (group.is_label && group.children.size() == 1 && group.children[0].name == group.name &&
        group.children[0].children.empty())
      group.children.clear();
  }

 private:
  Key key_of(const Piece& piece, Grouping by) const {
    const Key label = first_label + static_cast<Key>(piece.purpose);
    const auto either = [](std::uint32_t number, Key otherwise) {
      return number != Names::none ? number : otherwise;
    };
    switch (by) {
      case Grouping::File: return piece.file;
      case Grouping::Library: return piece.library;
      case Grouping::Member: return either(piece.member, outside);
      case Grouping::Section: return either(piece.section, outside);
      case Grouping::Target:
        return either(piece.target, piece.kind != Names::none ? outside : label);
      case Grouping::Kind: return either(piece.kind, label);
      case Grouping::Family: return either(family_of_[piece.kernel], label);
      case Grouping::Kernel: return either(piece.kernel, label);
      case Grouping::Part: break;
    }
    return label;
  }

  std::string name_of(Key key, Grouping by) const {
    if (key == outside)
      return by == Grouping::Section ? "[other sections]" : text("[no {}]", to_string(by));
    if (key >= first_label) {
      const auto purpose = static_cast<Purpose>(key - first_label);
      if (by == Grouping::Part) return std::string(to_string(purpose));
      return text("[{}]", purpose == Purpose::Code ? "device functions" : to_string(purpose));
    }
    const auto number = static_cast<std::uint32_t>(key);
    if (by == Grouping::Kernel) return demangled_[number];
    return by == Grouping::Family ? families_[number] : pieces_.places[number];
  }

  const Pieces& pieces_;
  std::vector<std::string> demangled_;
  std::vector<std::uint32_t> family_of_;
  Names families_;
};

}  // namespace

std::string_view to_string(Grouping grouping) {
  return words.at(static_cast<std::size_t>(grouping));
}

Grouping grouping_named(std::string_view word) {
  const auto* found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<Grouping>(found - words.begin());
  refuse("'{}' is no grouping; the groupings are {}", escaped(word),
         join(words, ", ", std::identity{}));
}

SizeGroup SizeReport::group(std::span<const Grouping> by) const {
  for (const Grouping grouping : by) {
    if (std::ranges::count(by, grouping) > 1)
      refuse("the grouping '{}' is given twice", to_string(grouping));
  }
  SizeGroup total{.name = "[total]", .is_label = true};
  if (!pieces) return total;
  std::vector<std::uint32_t> indices(pieces->all().size());
  std::iota(indices.begin(), indices.end(), 0);
  Grouper(*pieces, by).fill(total, indices, by);
  return total;
}

}  // namespace tilework::inspect
