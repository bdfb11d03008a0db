// Cryptographic digests.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

namespace tilework {

inline constexpr std::size_t sha256_hex_size = 64;

/// A digest of data that arrives in pieces. MD5 is here for formats that store it.
class Digest {
 public:
  enum class Algorithm : std::uint8_t { Sha256, Md5 };

  explicit Digest(Algorithm algorithm);
  ~Digest();

  void add(std::string_view data);
  /// The digest's raw bytes. Nothing may be added afterwards.
  std::string finish();

 private:
  struct State;
  Algorithm algorithm_;
  std::unique_ptr<State> state_;
};

/// Lower-case hexadecimal, two digits for each byte.
std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

/// The digest of the parts laid end to end, in hexadecimal.
std::string sha256_hex(std::initializer_list<std::string_view> parts);

}  // namespace tilework
