// libgpuprof_osrt.so: stands in front of the C library's calls that can hold up a thread, and times
// them.
//
// A wrapper may run in a signal handler, between fork and exec, or before any constructor. So it
// takes no lock and no memory, and leaves errno alone. It holds nothing across the real call, and
// has no destructor or noexcept, so cancellation and longjmp pass through it.

#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

#include "lib/record/host/os_call_log.h"

namespace gpuprof::impl {
namespace {

// Every wrapped call takes and returns only integers and pointers, which x86-64 and aarch64 pass in
// the same registers whatever their types and number. So one signature serves them all.
using Word = long;
using AnyCall = Word (*)(Word, ...);

OsCallLog os_call_log;
[[gnu::tls_model("initial-exec")]] thread_local bool thread_is_ignored = false;

class NextCall {
 public:
  constexpr NextCall(const char* symbol, const char* version)
      : symbol_(symbol), version_(version) {}

  AnyCall Get() {
    const AnyCall known = function_.load(std::memory_order_relaxed);
    return known != nullptr ? known : Find();
  }

 private:
  AnyCall Find() {
    const int error = errno;
    void* found = version_ == nullptr ? nullptr : dlvsym(RTLD_NEXT, symbol_, version_);
    if (found == nullptr) found = dlsym(RTLD_NEXT, symbol_);
    errno = error;
    return function_ = reinterpret_cast<AnyCall>(found);
  }

  const char* symbol_;
  const char* version_;
  std::atomic<AnyCall> function_{nullptr};
};

NextCall next_syscall("syscall", nullptr);
NextCall next_mutex_lock("pthread_mutex_lock", nullptr);

std::int64_t SteadyNs() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * std::int64_t{1000000000} + time.tv_nsec;
}

// The clock is read even while the log is off, since a window may open during the call.
template <class... Words>
Word TimeCall(const char* name, const void* caller, NextCall& next, Words... words) {
  const AnyCall call = next.Get();
  if (call == nullptr) {
    errno = ENOSYS;  // a program found the wrapper by name, and this C library lacks the call
    return -1;
  }
  const std::int64_t start_ns = SteadyNs();
  const Word result = call(words...);
  if (!os_call_log.on.load(std::memory_order_relaxed) || thread_is_ignored) return result;
  const std::int64_t end_ns = SteadyNs();
  if (end_ns - start_ns < OsCallLog::kShortestNs) return result;
  const auto thread = static_cast<std::uint32_t>(next_syscall.Get()(SYS_gettid));
  os_call_log.Write({start_ns, end_ns, name, caller, thread});
  return result;
}

bool IsFutexWait(Word number, Word operation) {
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return number == SYS_futex &&
         (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI);
}

// x86-64 has two incompatible kinds of condition variable. versions.map gives the wrappers this
// one.
constexpr char kConditionVersion[] = "GLIBC_2.3.2";

}  // namespace

// PLAIN(name), CHECKED(name) for the form that _FORTIFY_SOURCE calls, and CONDITION(name).
// clang-format off
#define GPUPROF_OS_CALLS(PLAIN, CHECKED, CONDITION) \
  PLAIN(sleep) PLAIN(usleep) PLAIN(nanosleep) PLAIN(clock_nanosleep) PLAIN(pause) \
  PLAIN(sigwait) PLAIN(sigwaitinfo) PLAIN(sigtimedwait) PLAIN(sigsuspend) \
  PLAIN(poll) CHECKED(poll) PLAIN(ppoll) CHECKED(ppoll) PLAIN(select) PLAIN(pselect) \
  PLAIN(epoll_wait) PLAIN(epoll_pwait) \
  PLAIN(pthread_join) PLAIN(pthread_barrier_wait) PLAIN(pthread_mutex_timedlock) \
  PLAIN(pthread_rwlock_rdlock) PLAIN(pthread_rwlock_wrlock) \
  CONDITION(pthread_cond_wait) CONDITION(pthread_cond_timedwait) PLAIN(pthread_cond_clockwait) \
  PLAIN(sem_wait) PLAIN(sem_timedwait) PLAIN(sem_clockwait) \
  PLAIN(wait) PLAIN(waitpid) PLAIN(waitid) PLAIN(wait4) PLAIN(system) PLAIN(pclose) \
  PLAIN(open) PLAIN(open64) PLAIN(openat) PLAIN(openat64) PLAIN(ioctl) PLAIN(flock) \
  PLAIN(read) CHECKED(read) PLAIN(pread) CHECKED(pread) PLAIN(pread64) CHECKED(pread64) \
  PLAIN(readv) PLAIN(write) PLAIN(pwrite) PLAIN(pwrite64) PLAIN(writev) \
  PLAIN(fsync) PLAIN(fdatasync) PLAIN(msync) \
  PLAIN(fopen) PLAIN(fopen64) PLAIN(fclose) PLAIN(fflush) PLAIN(fread) CHECKED(fread) \
  PLAIN(fwrite) PLAIN(fgets) CHECKED(fgets) PLAIN(fputs) PLAIN(puts) \
  PLAIN(getline) PLAIN(getdelim) \
  PLAIN(accept) PLAIN(accept4) PLAIN(connect) PLAIN(getaddrinfo) \
  PLAIN(recv) CHECKED(recv) PLAIN(recvfrom) CHECKED(recvfrom) PLAIN(recvmsg) \
  PLAIN(send) PLAIN(sendto) PLAIN(sendmsg)
// clang-format on

// The assembler's name keeps a wrapper apart from the C library's declaration.
#define GPUPROF_WRAP(wrapper, name, symbol, version)                                      \
  static NextCall next_##wrapper(symbol, version);                                        \
  [[gnu::visibility("default")]] Word Wrap_##wrapper(Word, Word, Word, Word, Word,        \
                                                     Word) __asm__(symbol);               \
  Word Wrap_##wrapper(Word a, Word b, Word c, Word d, Word e, Word f) {                   \
    return TimeCall(name, __builtin_return_address(0), next_##wrapper, a, b, c, d, e, f); \
  }
#define GPUPROF_WRAP_PLAIN(name) GPUPROF_WRAP(name, #name, #name, nullptr)
#define GPUPROF_WRAP_CHECKED(name) GPUPROF_WRAP(name##_chk, #name, "__" #name "_chk", nullptr)
#define GPUPROF_WRAP_CONDITION(name) GPUPROF_WRAP(name, #name, #name, kConditionVersion)
GPUPROF_OS_CALLS(GPUPROF_WRAP_PLAIN, GPUPROF_WRAP_CHECKED, GPUPROF_WRAP_CONDITION)

[[gnu::visibility("default")]] int WrapMutexLock(pthread_mutex_t* mutex) __asm__(
    "pthread_mutex_lock");
// Most locks are free, and are not worth reading the clock for.
int WrapMutexLock(pthread_mutex_t* mutex) {
  const int tried = pthread_mutex_trylock(mutex);
  if (tried != EBUSY) return tried;
  return static_cast<int>(TimeCall("pthread_mutex_lock", __builtin_return_address(0),
                                   next_mutex_lock, reinterpret_cast<Word>(mutex)));
}

// Futures, atomic waits and Abseil's locks wait through this.
[[gnu::visibility("default")]] Word WrapSyscall(Word, Word, Word, Word, Word, Word,
                                                Word) __asm__("syscall");
Word WrapSyscall(Word number, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (!IsFutexWait(number, b)) return next_syscall.Get()(number, a, b, c, d, e, f);
  return TimeCall("futex", __builtin_return_address(0), next_syscall, number, a, b, c, d, e, f);
}

// dlsym is not safe in a signal handler or after a fork, so every call is looked up beforehand.
[[gnu::constructor]] static void PrepareWrappers() {
#define GPUPROF_FIND_PLAIN(name) next_##name.Get();
#define GPUPROF_FIND_CHECKED(name) next_##name##_chk.Get();
  GPUPROF_OS_CALLS(GPUPROF_FIND_PLAIN, GPUPROF_FIND_CHECKED, GPUPROF_FIND_PLAIN)
  next_syscall.Get();
  next_mutex_lock.Get();
  dlerror();  // the program must not find ours
  // A forked child has no reader.
  pthread_atfork(nullptr, nullptr, [] { os_call_log.on = false; });
}

}  // namespace gpuprof::impl

gpuprof::impl::OsCallLog* gpuprof_internal_os_calls(std::uint32_t layout) {
  return layout == gpuprof::impl::OsCallLog::kLayout ? &gpuprof::impl::os_call_log : nullptr;
}

void gpuprof_internal_ignore_os_calls_of_thread() { gpuprof::impl::thread_is_ignored = true; }
