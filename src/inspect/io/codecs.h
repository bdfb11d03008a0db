// Decompression. A stream that is invalid, or is not of the stated size, throws a located Error.
#pragma once

#include "inspect/io/region.h"

namespace tilework::inspect {

inline constexpr std::string_view gzip_magic = "\x1F\x8B\x08";
inline constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";
inline constexpr std::string_view lz4_magic = "\x04\x22\x4D\x18";
inline constexpr std::string_view xz_magic =
    "\xFD"
    "7zXZ";

/// Decodes a whole zstd frame or LZ4 block into `scratch`.
std::string_view decode_block(Compression compression, const Bytes& stored, std::uint64_t size,
                              Scratch& scratch);

/// The codec whose magic number starts these bytes, if there is one. That excludes zlib.
std::optional<Compression> compression_named_by(const Bytes& head);
/// A zlib stream has no magic number, so this decodes as much as there is of it.
bool looks_like_zlib(const Bytes& head);

/// Decodes what starts a region, piece by piece. Raw LZ4 blocks are for `decode_block`.
class Decoder {
 public:
  class Codec;
  enum class Reach : std::uint8_t {
    FirstStream,
    WholeRegion,  ///< Streams end to end, as parallel compressors write them, and any zero padding.
  };

  Decoder(Compression compression, const Region& stored, Reach reach);
  ~Decoder();

  /// At most `most` bytes, which last until the next call. Empty at the end.
  std::string_view next(std::uint64_t most = UINT64_MAX);
  /// Passes over bytes if that needs no decoding, and returns how many.
  std::uint64_t skip(std::uint64_t count);
  Milestone position() const { return position_; }

 private:
  void fill_input();
  bool starts_another_stream();

  Compression compression_;
  Region stored_;
  Reach reach_;
  std::unique_ptr<Codec> codec_;  ///< Null between streams.
  Scratch input_memory_, output_memory_;
  std::string_view input_;
  Milestone position_;
};

/// The first `count` decoded bytes, or those before any damage.
std::string decoded_head(Compression compression, const Region& stored, std::uint64_t count,
                         Decoder::Reach reach);
/// The stored and the decoded size of the stream that starts the region.
Milestone measure_stream(Compression compression, const Region& stored);

/// Takes decoded bytes, and the number of stored bytes that have been read so far.
using Take = std::function<void(std::string_view piece, std::uint64_t consumed)>;

/// Decodes the stream at the start of `stored`, and passes it to `take` in pieces. Returns the
/// number of stored bytes that it took up.
std::uint64_t decode_stream(Compression compression, const Region& stored, std::uint64_t size,
                            const Take& take);

/// One zstd frame, or one zlib stream.
std::string compressed(Compression compression, std::string_view bytes, int level);

}  // namespace tilework::inspect
