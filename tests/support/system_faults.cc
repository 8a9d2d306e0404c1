// Takes the place of two of the C library's functions.

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace {

std::atomic<bool> disk_stalled{false};
std::atomic<bool> disk_full{false};
std::atomic<int> wall_step{0};

}  // namespace

namespace gpuprof::testing {

void StallDisk(bool stalled) { disk_stalled = stalled; }
void FillDisk(bool full) { disk_full = full; }
void StepWallClock(int seconds) { wall_step += seconds; }

}  // namespace gpuprof::testing

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  while (disk_stalled) usleep(1000);
  // A full disk takes a part, and then nothing.
  if (!disk_full || size > 20)
    return syscall(SYS_pwrite64, fd, bytes, disk_full ? size - 20 : size, offset);
  errno = ENOSPC;
  return -1;
}

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME) time->tv_sec += wall_step;
  return result;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
