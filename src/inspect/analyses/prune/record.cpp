#include "inspect/analyses/prune/record.h"

#include <algorithm>

#include "inspect/analyses/prune/splice.h"
#include "support/hash.h"
#include "support/text.h"

namespace tilework::inspect::pruning {
namespace {

/// The first cell of a row of CSV.
std::string unquoted(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"')) return std::string(cell);
  std::string plain;
  for (std::size_t i = 1; i + 1 < cell.size(); i += cell[i] == '"' ? 2 : 1) plain += cell[i];
  return plain;
}

}  // namespace

void read_all(const Storage& storage, const std::function<void(std::string_view)>& take) {
  Splice all;
  all.copy(0, storage.size());
  all.write(storage, take);
}

void Records::add(const std::string& name, const Storage& content) {
  Digest digest(Digest::Algorithm::Sha256);
  read_all(content, [&](std::string_view piece) { digest.add(piece); });
  std::string digits = to_base64(digest.finish());
  std::ranges::replace(digits, '+', '-');
  std::ranges::replace(digits, '/', '_');
  std::erase(digits, '=');
  changed_[name] = text(",sha256={},{}", digits, content.size());
}

std::string Records::updated(const std::string& name, std::string_view record) const {
  const std::filesystem::path root = std::filesystem::path(name).parent_path().parent_path();
  std::string result;
  while (!record.empty()) {
    const std::string_view row = record.substr(0, record.find_first_of("\r\n"));
    const std::string_view path = row.substr(0, row.substr(0, row.rfind(',')).rfind(','));
    const auto change = changed_.find((root / unquoted(path)).lexically_normal());
    result += change != changed_.end() ? std::string(path) + change->second : std::string(row);
    result += record.substr(row.size(), 1);
    record.remove_prefix(std::min(row.size() + 1, record.size()));
  }
  return result;
}

}  // namespace tilework::inspect::pruning
