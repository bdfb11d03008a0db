#include "support/memory.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace tilework {
namespace {

constexpr std::size_t smallest_mapping = std::size_t{64} << 10;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

std::atomic<std::size_t> mapped_bytes;

std::size_t machine_bytes() {
  struct sysinfo info{};
  if (sysinfo(&info) != 0) return SIZE_MAX / 2;
  return (info.totalram + info.totalswap) * info.mem_unit;
}

}  // namespace

std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes) {
  if (bytes < smallest_mapping) {
    const std::size_t padded = round_up(bytes + 1, cache_line_bytes);
    void* block = std::aligned_alloc(cache_line_bytes, padded);
    if (block == nullptr) throw std::bad_alloc();
    std::memset(block, 0, padded);
    return {static_cast<std::byte*>(block), [](std::byte* start) { std::free(start); }};
  }
  // The system would grant more than it has, and kill the process when the pages are touched.
  if (bytes > machine_bytes() || bytes + mapped_bytes > machine_bytes()) {
    fail("{} bytes of memory are needed, besides {} in use, but this machine has {}", bytes,
         mapped_bytes.load(), machine_bytes());
  }
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) fail("cannot allocate {} bytes: {}", bytes, last_system_error());
  // A tile of a wide matrix touches one page per row, which overruns the TLB with small pages.
  if (bytes >= huge_page_bytes) madvise(block, bytes, MADV_HUGEPAGE);
  mapped_bytes += bytes;
  return {static_cast<std::byte*>(block), [bytes](std::byte* start) {
            munmap(start, bytes);
            mapped_bytes -= bytes;
          }};
}

std::shared_ptr<std::byte> allocate_aligned(std::size_t bytes, std::size_t alignment) {
  const std::shared_ptr<std::byte> block = allocate_zeroed(bytes + alignment);
  const auto address = reinterpret_cast<std::uintptr_t>(block.get());
  return {block, block.get() + (0 - address) % std::max<std::size_t>(alignment, 1)};
}

}  // namespace tilework
