#include "inspect/io/storage.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "inspect/io/quota.h"
#include "support/files.h"

namespace tilework::inspect {
namespace {

constexpr std::uint64_t max_bytes_in_memory = std::uint64_t{16} << 20;
// Checking for a change after each read of a header would add a sixth to an inventory's time.
constexpr std::uint64_t largest_header = 256;
constexpr std::size_t pipe_chunk = std::size_t{64} << 10;

[[noreturn]] void fail_to_spill() {
  throw LimitReached(text("cannot write a temporary file in {}: {}; set TMPDIR to another folder",
                          temporary_place().string(), last_system_error()));
}

}  // namespace

Storage::~Storage() {
  if (!in_memory() && !file_) close(descriptor_);
}

std::shared_ptr<Storage> Storage::open(const std::filesystem::path& path,
                                       std::uint64_t max_piped_bytes) {
  InputFile file(path);
  auto storage = std::make_shared<Storage>();
  if (const std::optional<std::uint64_t> size = file.size()) {
    storage->size_ = *size;
    storage->descriptor_ = file.descriptor();
    storage->file_ = std::move(file);
    return storage;
  }
  std::error_code ignored;
  const bool is_device = std::filesystem::is_character_file(path, ignored);
  std::string chunk(pipe_chunk, '\0');
  while (const std::size_t count = file.read(chunk.data(), chunk.size())) {
    storage->append({chunk.data(), count});
    if (is_device && storage->size() >= max_bytes_in_memory) {
      throw LimitReached(text("this is a device, and has not ended within the limit of {} bytes",
                              max_bytes_in_memory));
    }
    if (storage->size() > max_piped_bytes) {
      throw LimitReached(text("this stream is longer than the limit of {} bytes; raise {}",
                              max_piped_bytes, option_name("max_decoded_bytes")));
    }
  }
  return storage;
}

void Storage::expect(std::uint64_t size) { owned_.reserve(std::min(size, max_bytes_in_memory)); }

void Storage::append(std::string_view data) {
  if (in_memory() && size_ + data.size() > max_bytes_in_memory) {
    std::string name = temporary_place() / "tilework-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (in_memory()) fail_to_spill();
    unlink(name.c_str());
    size_ = 0;
    write_out(owned_);
    size_ = owned_.size();
    std::string().swap(owned_);
  }
  if (in_memory()) {
    memory_ = owned_.append(data);
  } else {
    write_out(data);
  }
  size_ += data.size();
}

void Storage::write_out(std::string_view data) const {
  while (!data.empty()) {
    const ssize_t count = write(descriptor_, data.data(), data.size());
    if (count < 0 && errno != EINTR) fail_to_spill();
    if (count > 0) data.remove_prefix(count);
  }
}

bool Storage::holds(std::uint64_t offset, std::uint64_t size) const {
  return offset >= first_ && fits(offset - first_, size, size_);
}

std::string_view Storage::read(std::uint64_t offset, std::uint64_t size, char* buffer) const {
  if (in_memory()) return Bytes(memory_, first_).slice(offset - first_, size).view();
  for (std::uint64_t done = 0; done < size;) {
    const ssize_t count =
        pread(descriptor_, buffer + done, size - done, static_cast<off_t>(offset - first_ + done));
    if (count == 0) fail_at(offset + done, "the file shrank while it was being read");
    if (count < 0 && errno != EINTR) {
      fail_at(offset + done, "cannot read this file: {}", last_system_error());
    }
    if (count > 0) done += count;
  }
  if (size > largest_header) require_unchanged();
  return {buffer, size};
}

void Storage::require_unchanged() const {
  if (const auto change = file_ ? file_->change() : std::nullopt) throw Error(*change);
}

void Scratch::trim() {
  if (capacity_ > 2 * max_bytes_in_memory) *this = {};
}

char* Scratch::reserve(std::uint64_t size) {
  if (size > capacity_ || !data_) {
    // Pages that are never touched cost nothing, while each new block has to be faulted in.
    const std::uint64_t wanted = size < max_bytes_in_memory ? 2 * std::bit_ceil(size) : size;
    data_.reset();
    data_ = std::make_unique_for_overwrite<char[]>(wanted);
    capacity_ = wanted;
  }
  return data_.get();
}

}  // namespace tilework::inspect
