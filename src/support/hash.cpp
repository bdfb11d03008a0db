#include "support/hash.h"

// The direct interface links one routine. The newer one links, and starts, all of OpenSSL.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>
#include <openssl/sha.h>

namespace tilework {

struct Digest::State {
  SHA256_CTX sha256;
  MD5_CTX md5;
};

Digest::Digest(Algorithm algorithm) : algorithm_(algorithm), state_(std::make_unique<State>()) {
  SHA256_Init(&state_->sha256);
  MD5_Init(&state_->md5);
}

Digest::~Digest() = default;

void Digest::add(std::string_view data) {
  if (algorithm_ == Algorithm::Md5) {
    MD5_Update(&state_->md5, data.data(), data.size());
  } else {
    SHA256_Update(&state_->sha256, data.data(), data.size());
  }
}

std::string Digest::finish() {
  const bool md5 = algorithm_ == Algorithm::Md5;
  std::string digest(md5 ? MD5_DIGEST_LENGTH : SHA256_DIGEST_LENGTH, '\0');
  auto* into = reinterpret_cast<unsigned char*>(digest.data());
  if (md5) {
    MD5_Final(into, &state_->md5);
  } else {
    SHA256_Final(into, &state_->sha256);
  }
  return digest;
}

std::string to_base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string encoded;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      encoded += i <= group.size() ? digits[(bits >> (18 - 6 * i)) % digits.size()] : '=';
  }
  return encoded;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {digits[byte / 16], digits[byte % 16]};
  return hex;
}

std::string sha256_hex(std::initializer_list<std::string_view> parts) {
  Digest digest(Digest::Algorithm::Sha256);
  for (const std::string_view part : parts) digest.add(part);
  return to_hex(digest.finish());
}

}  // namespace tilework
