#include "inspect/io/codecs.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY
#include <bzlib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

namespace tilework::inspect {
namespace {

constexpr std::uint64_t piece_bytes = std::uint64_t{256} << 10;
constexpr std::uint64_t lz4_best_ratio = 255;
constexpr std::uint64_t first_piece = std::uint64_t{4} << 10;
constexpr int max_window_log = 29;
constexpr int zlib_wants_gzip = 16;

using ZstdContext = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

ZstdContext make_zstd_context() {
  ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return context;
}

[[noreturn]] void fail_to_decode(Compression compression, std::uint64_t offset,
                                 std::string_view reason) {
  fail_at(offset, "its {} data is damaged: {}", to_string(compression), reason);
}

void check_size(Compression compression, std::uint64_t offset, std::uint64_t found,
                std::uint64_t stated) {
  if (found == stated) return;
  fail_to_decode(compression, offset,
                 text("it holds {} bytes, but the header says {}", found, stated));
}

std::size_t checked_zstd(std::size_t result, std::uint64_t offset) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (ZSTD_isError(result) != 0)
    fail_to_decode(Compression::Zstd, offset, ZSTD_getErrorName(result));
  return result;
}

struct Step {
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
  bool finished = false;
};

}  // namespace

class Decoder::Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;
  virtual Step step(const Bytes& input, std::span<char> output) = 0;
};

namespace {

class Zstd : public Decoder::Codec {
 public:
  Zstd() { ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, max_window_log); }

  Step step(const Bytes& input, std::span<char> output) override {
    const std::string_view stored = input.view();
    ZSTD_inBuffer in{stored.data(), stored.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t left =
        checked_zstd(ZSTD_decompressStream(context_.get(), &out, &in), input.origin());
    return {in.pos, out.pos, left == 0};
  }

 private:
  ZstdContext context_ = make_zstd_context();
};

/// Calls `run` for a library that keeps its buffers in a state, as zlib does.
template <typename State, typename Run>
std::pair<Step, int> step_with(State& state, const Bytes& input, std::span<char> output,
                               const Run& run) {
  state.next_in = reinterpret_cast<decltype(state.next_in)>(const_cast<char*>(input.view().data()));
  state.avail_in = static_cast<unsigned>(input.size());
  state.next_out = reinterpret_cast<decltype(state.next_out)>(output.data());
  state.avail_out = static_cast<unsigned>(output.size());
  const int status = run();
  return {{input.size() - state.avail_in, output.size() - state.avail_out}, status};
}

class Zlib : public Decoder::Codec {
 public:
  explicit Zlib(Compression compression) : compression_(compression) {
    const int window = compression == Compression::Deflate ? -MAX_WBITS
                       : compression == Compression::Gzip  ? MAX_WBITS + zlib_wants_gzip
                                                           : MAX_WBITS;
    if (inflateInit2(&state_, window) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override { inflateEnd(&state_); }

  Step step(const Bytes& input, std::span<char> output) override {
    const auto [step, status] = run(input, output);
    if (!is_sound(status)) {
      fail_to_decode(compression_, input.origin() + step.consumed,
                     state_.msg != nullptr ? state_.msg : zError(status));
    }
    return {step.consumed, step.produced, status == Z_STREAM_END};
  }

  bool can_start_with(const Bytes& head) {
    std::array<char, head_bytes> output{};
    inflateReset(&state_);
    return is_sound(run(head, output).second);
  }

 private:
  static bool is_sound(int status) {
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
  }
  std::pair<Step, int> run(const Bytes& input, std::span<char> output) {
    return step_with(state_, input, output, [&] { return inflate(&state_, Z_NO_FLUSH); });
  }

  Compression compression_;
  z_stream state_{};
};

class Lzma : public Decoder::Codec {
 public:
  explicit Lzma(Compression compression) : compression_(compression) {
    if (lzma_auto_decoder(&state_, std::uint64_t{1} << max_window_log, 0) != LZMA_OK)
      throw std::bad_alloc();
  }
  ~Lzma() override { lzma_end(&state_); }

  Step step(const Bytes& input, std::span<char> output) override {
    const auto [step, status] =
        step_with(state_, input, output, [&] { return lzma_code(&state_, LZMA_RUN); });
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR) {
      fail_to_decode(compression_, input.origin() + step.consumed,
                     status == LZMA_MEMLIMIT_ERROR ? "its dictionary is over 512 MiB"
                                                   : "it is not a valid stream");
    }
    return {step.consumed, step.produced, status == LZMA_STREAM_END};
  }

 private:
  Compression compression_;
  lzma_stream state_{};
};

class Bzip2 : public Decoder::Codec {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { BZ2_bzDecompressEnd(&state_); }

  Step step(const Bytes& input, std::span<char> output) override {
    const auto [step, status] =
        step_with(state_, input, output, [&] { return BZ2_bzDecompress(&state_); });
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK && status != BZ_STREAM_END)
      fail_to_decode(Compression::Bzip2, input.origin() + step.consumed,
                     "it is not a valid stream");
    return {step.consumed, step.produced, status == BZ_STREAM_END};
  }

 private:
  bz_stream state_{};
};

class Lz4Frame : public Decoder::Codec {
 public:
  Lz4Frame() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0)
      throw std::bad_alloc();
  }
  ~Lz4Frame() override { LZ4F_freeDecompressionContext(context_); }

  Step step(const Bytes& input, std::span<char> output) override {
    std::size_t consumed = input.size();
    std::size_t produced = output.size();
    const std::size_t left = LZ4F_decompress(context_, output.data(), &produced,
                                             input.view().data(), &consumed, nullptr);
    if (LZ4F_isError(left) != 0)
      fail_to_decode(Compression::Lz4Frame, input.origin(), LZ4F_getErrorName(left));
    return {consumed, produced, left == 0};
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

std::unique_ptr<Decoder::Codec> make_codec(Compression compression) {
  switch (compression) {
    case Compression::Zstd: return std::make_unique<Zstd>();
    case Compression::Zlib:
    case Compression::Deflate:
    case Compression::Gzip: return std::make_unique<Zlib>(compression);
    case Compression::Xz:
    case Compression::Lzma: return std::make_unique<Lzma>(compression);
    case Compression::Bzip2: return std::make_unique<Bzip2>();
    case Compression::Lz4Frame: return std::make_unique<Lz4Frame>();
    case Compression::None:
    case Compression::Lz4:
    case Compression::Sparse:
    case Compression::Unknown: break;
  }
  return nullptr;
}

/// A frame that states its size is measured by the headers of its blocks, which is far quicker.
std::optional<Milestone> measure_zstd(const Region& stored) {
  constexpr std::uint64_t block_header_size = 3;
  constexpr std::uint32_t repeated_byte = 1;
  const Block head = stored.peek(0, ZSTD_FRAMEHEADERSIZE_MAX);
  ZSTD_frameHeader frame{};
  if (ZSTD_getFrameHeader(&frame, head.view().data(), head.size()) != 0 ||
      frame.frameContentSize == ZSTD_CONTENTSIZE_UNKNOWN)
    return std::nullopt;
  std::uint64_t end = frame.headerSize;
  for (bool is_last = false; !is_last;) {
    const Block header = stored.read(end, block_header_size, "a zstd block");
    const std::uint32_t fields = header.u16(0) | std::uint32_t{header.u8(2)} << 16U;
    is_last = (fields & 1U) != 0;
    end += block_header_size + ((fields >> 1U & 3U) == repeated_byte ? 1 : fields >> 3U);
  }
  end += frame.checksumFlag != 0 ? 4 : 0;
  return Milestone{stored.part(0, end, "the zstd frame").size(), frame.frameContentSize};
}

}  // namespace

std::optional<Compression> compression_named_by(const Bytes& head) {
  using namespace std::string_view_literals;
  constexpr std::uint64_t shortest = 13;
  if (head.size() < shortest) return std::nullopt;
  const std::string_view start = head.view();
  if (start.starts_with(gzip_magic)) return Compression::Gzip;
  if (start.starts_with(xz_magic)) return Compression::Xz;
  if (start.starts_with(lz4_magic)) return Compression::Lz4Frame;
  // pzstd starts with a frame that is to be skipped.
  if (start.starts_with(zstd_magic) ||
      (head.u32(0) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
    return Compression::Zstd;
  if (start.starts_with("BZh") && start.substr(4).starts_with("1AY&SY")) return Compression::Bzip2;
  // The usual properties, a dictionary's size, and a size that is unknown or under 1 TiB.
  if (start.starts_with("\x5D\0\0"sv) && std::has_single_bit(head.u32(1)) &&
      (head.u64(5) == UINT64_MAX || (head.u64(5) > 0 && head.u64(5) >> 40U == 0)))
    return Compression::Lzma;
  return std::nullopt;
}

bool looks_like_zlib(const Bytes& head) {
  constexpr unsigned header_modulus = 31;
  thread_local Zlib zlib(Compression::Zlib);
  return head.size() > 2 && head.number<std::uint16_t>(0, std::endian::big) % header_modulus == 0 &&
         zlib.can_start_with(head);
}

Decoder::Decoder(Compression compression, const Region& stored, Reach reach)
    : compression_(compression), stored_(stored), reach_(reach), codec_(make_codec(compression)) {}

Decoder::~Decoder() = default;

/// Pieces grow, so that a look at the start of a stream reads little.
void Decoder::fill_input() {
  stored_.quota().check_interrupt();
  if (!input_.empty()) return;
  const std::uint64_t piece = std::clamp(4 * position_.stored, first_piece, piece_bytes);
  const std::uint64_t count = std::min(piece, stored_.size() - position_.stored);
  const Storage& storage = *stored_.storage();
  if (!storage.in_memory()) stored_.quota().count_read(count);
  input_ = storage.read(stored_.origin() + position_.stored, count,
                        storage.in_memory() ? nullptr : input_memory_.reserve(count));
}

bool Decoder::starts_another_stream() {
  if (reach_ == Reach::FirstStream) return false;
  for (fill_input(); input_.starts_with('\0'); fill_input()) {
    const std::size_t zeros = std::min(input_.find_first_not_of('\0'), input_.size());
    input_.remove_prefix(zeros);
    position_.stored += zeros;
  }
  if (input_.empty()) return false;
  stored_.quota().spend(first_piece);
  codec_ = make_codec(compression_);
  return true;
}

std::string_view Decoder::next(std::uint64_t most) {
  if (compression_ == Compression::None) {
    fill_input();
    const std::string_view piece = input_.substr(0, most);
    skip(piece.size());
    return piece;
  }
  const std::uint64_t room = std::min(most, piece_bytes);
  const std::span<char> output(output_memory_.reserve(room), room);
  while (codec_ || starts_another_stream()) {
    fill_input();
    const Step step = codec_->step(Bytes(input_, stored_.origin() + position_.stored), output);
    input_.remove_prefix(step.consumed);
    position_ = {position_.stored + step.consumed, position_.decoded + step.produced};
    if (step.finished) codec_.reset();
    if (step.produced > 0) return {output.data(), step.produced};
    if (!step.finished && step.consumed == 0) {
      fail_to_decode(compression_, stored_.origin() + position_.stored,
                     text("it ends too soon, after {} bytes", position_.decoded));
    }
  }
  return {};
}

std::uint64_t Decoder::skip(std::uint64_t count) {
  if (compression_ != Compression::None) return 0;
  count = std::min(count, stored_.size() - position_.stored);
  input_.remove_prefix(std::min<std::uint64_t>(count, input_.size()));
  position_.decoded = position_.stored += count;
  return count;
}

std::string decoded_head(Compression compression, const Region& stored, std::uint64_t count,
                         Decoder::Reach reach) {
  // A codec may decode a whole block to give its first bytes.
  constexpr std::uint64_t work_of_block = std::uint64_t{128} << 10;
  Decoder decoder(compression, stored, reach);
  std::string head;
  damage_in([&] {
    while (head.size() < count) {
      const std::string_view piece = decoder.next(count - head.size());
      if (piece.empty()) return;
      head += piece;
    }
  });
  stored.quota().spend(decoder.position().stored +
                       (compression == Compression::Zlib ? first_piece : work_of_block));
  return head;
}

Milestone measure_stream(Compression compression, const Region& stored) {
  if (compression == Compression::Zstd) {
    if (const std::optional<Milestone> sizes = measure_zstd(stored)) return *sizes;
  }
  Decoder decoder(compression, stored, Decoder::Reach::FirstStream);
  for (std::string_view piece = decoder.next(); !piece.empty(); piece = decoder.next())
    stored.quota().spend(piece.size());
  return decoder.position();
}

std::string_view decode_block(Compression compression, const Bytes& stored, std::uint64_t size,
                              Scratch& scratch) {
  const std::string_view input = stored.view();
  if (compression == Compression::Lz4) {
    if (size > LZ4_MAX_INPUT_SIZE || input.size() > INT_MAX ||
        size > lz4_best_ratio * input.size()) {
      fail_to_decode(compression, stored.origin(),
                     text("{} bytes cannot hold {}", input.size(), size));
    }
    char* output = scratch.reserve(size);
    const int count = LZ4_decompress_safe(input.data(), output, static_cast<int>(input.size()),
                                          static_cast<int>(size));
    if (count < 0) fail_to_decode(compression, stored.origin(), "it is not a valid block");
    check_size(compression, stored.origin(), count, size);
    return {output, size};
  }
  const unsigned long long stated = ZSTD_getFrameContentSize(input.data(), input.size());
  if (stated == ZSTD_CONTENTSIZE_ERROR) {
    fail_to_decode(compression, stored.origin(), "it does not start with a frame");
  }
  if (stated != ZSTD_CONTENTSIZE_UNKNOWN) check_size(compression, stored.origin(), stated, size);
  thread_local const ZstdContext context = make_zstd_context();
  char* output = scratch.reserve(size);
  const std::size_t count =
      ZSTD_decompressDCtx(context.get(), output, size, input.data(), input.size());
  check_size(compression, stored.origin(), checked_zstd(count, stored.origin()), size);
  return {output, size};
}

std::uint64_t decode_stream(Compression compression, const Region& stored, std::uint64_t size,
                            const Take& take) {
  if (compression == Compression::Lz4) {
    stored.quota().check_in_memory(size, "an LZ4 block");
    Scratch scratch;
    take(decode_block(compression, stored.read(0, stored.size(), "an LZ4 block"), size, scratch),
         stored.size());
    return stored.size();
  }
  Decoder decoder(compression, stored, Decoder::Reach::FirstStream);
  const std::uint64_t room = std::min(size, piece_bytes) + 1;
  for (std::string_view piece = decoder.next(room); !piece.empty(); piece = decoder.next(room)) {
    if (decoder.position().decoded > size) {
      fail_to_decode(compression, stored.origin(),
                     text("it holds more than the {} bytes that the header says", size));
    }
    take(piece, decoder.position().stored);
  }
  check_size(compression, stored.origin(), decoder.position().decoded, size);
  return decoder.position().stored;
}

std::string compressed(Compression compression, std::string_view bytes, int level) {
  const bool is_zstd = compression == Compression::Zstd;
  std::string out(is_zstd ? ZSTD_compressBound(bytes.size()) : compressBound(bytes.size()), '\0');
  uLongf size = out.size();
  if (is_zstd) size = ZSTD_compress(out.data(), size, bytes.data(), bytes.size(), level);
  // With room for any result, only memory can run out.
  if (is_zstd
          ? ZSTD_isError(size) != 0
          : compress2(reinterpret_cast<Bytef*>(out.data()), &size,
                      reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), level) != Z_OK)
    throw std::bad_alloc();
  out.resize(size);
  return out;
}

}  // namespace tilework::inspect
