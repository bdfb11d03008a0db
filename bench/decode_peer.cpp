// The least that listing a library's kernels can cost: read each compressed payload, and decompress
// it into one reused buffer, on one thread. Nothing is parsed. Standard input has a line for each
// payload: its codec, offset, stored size and decoded size.
#include <fcntl.h>
#include <lz4.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

struct Payload {
  std::string codec;
  off_t offset = 0;
  std::size_t stored = 0;
  std::size_t decoded = 0;
};

}  // namespace

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  std::vector<Payload> payloads;
  std::size_t largest = 0;
  for (Payload next; std::cin >> next.codec >> next.offset >> next.stored >> next.decoded;) {
    largest = std::max({largest, next.stored, next.decoded});
    payloads.push_back(next);
  }
  const int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  const auto input = std::make_unique_for_overwrite<char[]>(largest);
  const auto output = std::make_unique_for_overwrite<char[]>(largest);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  std::size_t total = 0;
  for (const auto& [codec, offset, stored, decoded] : payloads) {
    if (pread(file, input.get(), stored, offset) != static_cast<ssize_t>(stored)) return 1;
    const std::size_t size =
        codec == "zstd"
            ? ZSTD_decompressDCtx(context.get(), output.get(), decoded, input.get(), stored)
            : LZ4_decompress_safe(input.get(), output.get(), static_cast<int>(stored),
                                  static_cast<int>(decoded));
    if (size != decoded) return 1;
    total += size;
  }
  std::cout << total << '\n';
}
