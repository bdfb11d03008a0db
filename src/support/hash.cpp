#include "support/hash.h"

// The direct interface links one routine. The newer one links, and starts, all of OpenSSL.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "support/text.h"

namespace tilework {

std::string sha256_hex(std::initializer_list<std::string_view> parts) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const std::string_view part : parts) SHA256_Update(&context, part.data(), part.size());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context);
  return join(digest, "", [](unsigned byte) { return text("{:02x}", byte); });
}

}  // namespace tilework
