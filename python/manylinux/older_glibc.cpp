// What LLVM and libstdc++ take from a current glibc, and 2.28 lacks. Only the wheels have this.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace {

/// On both architectures, glibc's structure is the kernel's.
int stat_at(int folder, const char* path, void* status, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, status, flags));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
extern "C" {

/// False is always safe: counts are then changed atomically.
char __libc_single_threaded = 0;

int stat(const char* path, struct stat* status) { return stat_at(AT_FDCWD, path, status, 0); }
int stat64(const char* path, struct stat64* status) { return stat_at(AT_FDCWD, path, status, 0); }
int lstat(const char* path, struct stat* status) {
  return stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
int lstat64(const char* path, struct stat64* status) {
  return stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
int fstat(int file, struct stat* status) {
  return static_cast<int>(syscall(SYS_fstat, file, status));
}
int fstat64(int file, struct stat64* status) {
  return static_cast<int>(syscall(SYS_fstat, file, status));
}
int mknod(const char* path, mode_t mode, dev_t device) {
  return static_cast<int>(syscall(SYS_mknodat, AT_FDCWD, path, mode, device));
}

std::uint32_t arc4random() {
  std::uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) std::abort();
  return value;
}

/// Only LLVM's timers read this.
struct mallinfo2 mallinfo2() { return {}; }

/// The deadline is put on the real-time clock. A jump of that clock only wakes the caller early or
/// late.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  constexpr std::int64_t billion = 1'000'000'000;
  const auto nanoseconds = [](const timespec& time) {
    return __int128_t{time.tv_sec} * billion + time.tv_nsec;
  };
  timespec now{};
  timespec real_now{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &real_now);
  const __int128_t end = nanoseconds(*deadline) - nanoseconds(now) + nanoseconds(real_now);
  const timespec real_deadline{static_cast<time_t>(end / billion),
                               static_cast<long>(end % billion)};
  return pthread_cond_timedwait(condition, mutex, &real_deadline);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
