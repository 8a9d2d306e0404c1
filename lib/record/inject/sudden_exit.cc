#include "lib/record/inject/sudden_exit.h"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <tuple>

#include "lib/record/host/worker.h"
#include "lib/record/inject/imports.h"
#include "lib/record/session/runtime.h"

namespace gpuprof::impl {
namespace {

// Who calls _exit is in a hurry, and may be giving up on a kernel that hangs.
constexpr std::chrono::milliseconds kWaitForRunningWork{250};
constexpr std::chrono::seconds kLongestDelay{2};

// _exit may be called from a signal handler, with any lock held. So its caller takes no lock and no
// memory: it wakes a thread that was started for this, and leaves whether that finishes or not.
struct SuddenExit {
  std::atomic<pid_t> process{0};  // a child has no such thread, and after vfork shares this memory
  sem_t asked{};
  std::atomic<bool> stopped{false};
  std::atomic<pid_t> leaving_thread{0};
};
SuddenExit sudden_exit;

void StopWhenAsked() {
  while (sem_wait(&sudden_exit.asked) != 0) continue;
  Runtime::Get().StopAll(kWaitForRunningWork);
  sudden_exit.stopped = true;
}

void AskToStopAndWait() {
  if (getpid() != sudden_exit.process) return;
  sem_post(&sudden_exit.asked);
  const Deadline deadline = After(kLongestDelay);
  // Not through the C library's nanosleep, in which a thread can be cancelled.
  while (!sudden_exit.stopped && !Passed(deadline)) {
    const timespec pause{0, 1'000'000};
    syscall(SYS_nanosleep, &pause, nullptr);
  }
}

[[noreturn]] void StopAndExit(int status) {
  // Where a program takes the address of _exit, or wraps it, the call below can lead back here.
  if (sudden_exit.leaving_thread == gettid()) syscall(SYS_exit_group, status);
  AskToStopAndWait();
  sudden_exit.leaving_thread = gettid();
  _exit(status);
}

}  // namespace

void StopSessionsOnSuddenExit() {
  if (sem_init(&sudden_exit.asked, 0, 0) != 0) return;
  Spawn("gpuprof-exit", StopWhenAsked);
  sudden_exit.process = getpid();
  std::ignore = std::at_quick_exit(AskToStopAndWait);
  RedirectImports({"_exit", "_Exit"}, reinterpret_cast<void*>(&StopAndExit));
}

}  // namespace gpuprof::impl
