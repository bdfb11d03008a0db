#include "inspect/analyses/prune/static_library.h"

#include <algorithm>
#include <map>

#include "inspect/formats/hosts/hosts.h"

namespace tilework::inspect::pruning {
namespace {

constexpr std::uint64_t header_size = 60;
constexpr std::uint64_t size_field = 48;
constexpr std::uint64_t size_width = 10;

/// A count, and then for each symbol the offset of its member's header, all big-endian.
template <typename Number>
Edit moved_index(const Region& archive,
                 const std::map<std::uint64_t, std::uint64_t>& saved_before) {
  const std::uint64_t start = ar_magic.size() + header_size + sizeof(Number);
  const auto count = archive.read(start - sizeof(Number), sizeof(Number), "the index")
                         .template number<Number>(0, std::endian::big);
  const Block offsets = archive.read(
      start, std::min<std::uint64_t>(count, archive.size()) * sizeof(Number), "the index");
  std::string moved;
  for (std::uint64_t at = 0; at < offsets.size(); at += sizeof(Number)) {
    const std::uint64_t old = offsets.number<Number>(at, std::endian::big);
    const std::uint64_t offset = old - std::prev(saved_before.upper_bound(old))->second;
    for (std::size_t byte = sizeof(Number); byte-- > 0;)
      moved += static_cast<char>(offset >> (8 * byte));
  }
  return {start, offsets.size(), Splice(std::move(moved))};
}

}  // namespace

Splice rewrite_static_library(const Region& archive,
                              std::span<const std::pair<const Object*, Splice>> members) {
  std::vector<Edit> edits;
  std::map<std::uint64_t, std::uint64_t> saved_before{{0, 0}};
  std::uint64_t saved = 0;
  for (const auto& [member, content] : members) {
    const Location& old = member->location;
    if (member->metadata_location->offset + header_size != old.offset)
      fail("BSD's archives are not rewritten");
    edits.push_back({old.offset - header_size + size_field, size_width,
                     Splice(text("{:<{}}", content.size(), size_width))});
    Edit body{old.offset, std::min(old.size + old.size % 2, archive.size() - old.offset), content};
    if (content.size() % 2 != 0) body.replacement.add("\n");
    saved_before[old.offset] = saved += body.size - body.replacement.size();
    edits.push_back(std::move(body));
  }
  const Block first = archive.read(ar_magic.size(), header_size, "a member's header");
  if (first.view().starts_with("/ ")) {
    edits.push_back(moved_index<std::uint32_t>(archive, saved_before));
  } else if (first.view().starts_with("/SYM64/")) {
    edits.push_back(moved_index<std::uint64_t>(archive, saved_before));
  } else if (first.view().starts_with("__.SYMDEF") || first.view().starts_with("#1/")) {
    fail("BSD's archives are not rewritten");
  }
  return edited(archive.location(), std::move(edits));
}

}  // namespace tilework::inspect::pruning
