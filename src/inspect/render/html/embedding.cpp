#include "inspect/render/html/embedding.h"

#include "inspect/io/codecs.h"
#include "support/hash.h"
#include "support/text.h"

namespace tilework::inspect::html {
namespace {

constexpr std::size_t largest_plain = std::size_t{1} << 20;
constexpr int zlib_level = 6;

}  // namespace

std::string hash_source(std::string_view content) {
  Digest digest(Digest::Algorithm::Sha256);
  digest.add(content);
  return text("'sha256-{}'", to_base64(digest.finish()));
}

std::string embedded_json(std::string_view json) {
  if (json.size() > largest_plain)
    return text("\"{}\"", to_base64(compressed(Compression::Zlib, json, zlib_level)));
  // All markup starts with '<', and JSON has that only in strings.
  std::string inert;
  for (const char c : json) c == '<' ? inert += "\\u003c" : inert += c;
  return inert;
}

}  // namespace tilework::inspect::html
