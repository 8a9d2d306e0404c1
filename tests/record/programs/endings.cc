// A "CUDA program" for `gpuprof run` that takes its steps from its arguments, and may end in any
// way.
//
//   launch NAME COUNT   launches kernels
//   range NAME          begins an NVTX range
//   label NAME          names a page of managed memory
//   migrate             moves that page
//   endless             launches a kernel that never ends
//   hang FUNCTION       makes that function of CUPTI hang
//   until COMMAND       runs the shell command until it succeeds
//   busy-until COMMAND  the same, with 5,000 kernels named "busy" before each try
//   fork ... end        a child takes the steps in between, and is not waited for
//   wait                waits for every child
//   vfork               a child shares its memory, and leaves by _exit
//   raise SIGNAL, to-group SIGNAL, to-parent SIGNAL
//   _exit CODE, _Exit CODE, quick_exit CODE, exit_group CODE, _exit-in-handler CODE

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/standin/standin.h"

extern "C" [[noreturn]] void LeaveAtOnce(int status);

namespace {

constexpr std::uint64_t kPageAddress = 0x100000;
constexpr std::size_t kPageBytes = 4096;

volatile std::sig_atomic_t handler_status = 0;

void LaunchMany(const char* name, int count) {
  for (int i = 0; i < count; ++i) standin::Launch({name});
}

void NamePage(const char* label) {
  using NameMemory = void (*)(const void*, std::size_t, const char*);
  void* recorder = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  const auto name_memory = reinterpret_cast<NameMemory>(dlsym(recorder, "gpuprof_name_memory"));
  name_memory(reinterpret_cast<const void*>(kPageAddress), kPageBytes, label);
}

// The limit only keeps a failing test from hanging.
void RunUntilSuccess(const char* command, int kernels_each_time) {
  for (int tries = 0; tries < 600; ++tries) {
    LaunchMany("busy", kernels_each_time);
    if (std::system(command) == 0) return;
    usleep(50000);
  }
  LeaveAtOnce(99);
}

void DieOf(pid_t target, int signal) {
  std::signal(signal, SIG_DFL);
  kill(target, signal);
  sleep(30);
}

void LeaveFromHandler(int status) {
  handler_status = status;
  std::signal(SIGUSR1, [](int) { LeaveAtOnce(handler_status); });
  std::raise(SIGUSR1);
}

void LeaveFromVfork() {
  if (vfork() == 0) LeaveAtOnce(0);  // NOLINT(*vfork,*Vfork): it is the subject
  wait(nullptr);
}

// Returns only if `step` is no way to end.
void End(const std::string& step, int number) {
  if (step == "_exit") LeaveAtOnce(number);
  if (step == "_Exit") std::_Exit(number);
  if (step == "quick_exit") std::quick_exit(number);
  if (step == "exit_group") syscall(SYS_exit_group, number);
  if (step == "_exit-in-handler") LeaveFromHandler(number);
  if (step == "raise") DieOf(getpid(), number);
  if (step == "to-group") DieOf(0, number);
  if (step == "to-parent") DieOf(getppid(), number);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  standin::Install();
  for (char** word = argv + 1; *word != nullptr; ++word) {
    const std::string step = *word;
    if (step == "launch") {
      LaunchMany(word[1], std::atoi(word[2]));
      word += 2;
    } else if (step == "range") {
      nvtxRangePushA(*++word);
    } else if (step == "label") {
      NamePage(*++word);
    } else if (step == "migrate") {
      standin::UnifiedMemory(1, kPageAddress, kPageBytes, 1);
    } else if (step == "endless") {
      standin::Launch({"endless", 0, true});
    } else if (step == "hang") {
      standin::Hang(*++word);
    } else if (step == "until" || step == "busy-until") {
      RunUntilSuccess(*++word, step == "until" ? 0 : 5000);
    } else if (step == "fork") {
      if (fork() == 0) continue;
      while (std::strcmp(*word, "end") != 0) ++word;
    } else if (step == "end") {
      return 0;
    } else if (step == "wait") {
      while (wait(nullptr) > 0) continue;
    } else if (step == "vfork") {
      LeaveFromVfork();
    } else {
      End(step, std::atoi(*++word));
      return 98;
    }
  }
}
