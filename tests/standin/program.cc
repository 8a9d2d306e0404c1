// A "CUDA program" with NVTX that knows nothing of gpuprof, for `gpuprof run`.
//
// Usage: standin_program [steps | idle | children | helper | exit CODE | signal NUMBER | wait |
//   work KERNELS | to-group SIGNAL | to-parent SIGNAL | to-old-group SIGNAL | stop |
//   idle-helper ENDING | lost-worker | finalized TIMES | serve KERNELS]

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>

#include "tests/standin/standin.h"

namespace {

void Steps() {
  nvtxRangePushA("main");
  nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), "trainer");
  standin::Launch({"warm_up"});
  nvtxDomainHandle_t library = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(library, "layer");
  event.payloadType = NVTX_PAYLOAD_TYPE_INT32;
  for (int step = 0; step < 10; ++step) {
    if (step == 7) standin::ProfilerApi(true);
    nvtxRangePushA("step");
    for (event.payload.iValue = 0; event.payload.iValue < 3; ++event.payload.iValue) {
      nvtxDomainRangePushEx(library, &event);
      standin::Launch({"forward"});
      nvtxDomainRangePop(library);
    }
    nvtxRangePop();
  }
  standin::ProfilerApi(false);
  nvtxMarkW(L"caf\u00E9");
  std::thread(nvtxRangeEnd, nvtxRangeStartA("handed over")).join();
  standin::UnifiedMemory(1, 0x10000, 4096, 2);
  nvtxRangePop();
}

volatile std::sig_atomic_t signals_seen = 0;

// Sends `number` to `target`, and prints how often it arrived here.
void CountSignal(pid_t target, int number) {
  // The parent takes the highest signal last, so once this one is back nothing else is on its way.
  sigset_t last;
  sigemptyset(&last);
  sigaddset(&last, SIGRTMAX - 1);
  sigprocmask(SIG_BLOCK, &last, nullptr);
  std::signal(number, [](int) { signals_seen = signals_seen + 1; });
  kill(target, number);
  kill(getppid(), SIGRTMAX - 1);
  while (sigwaitinfo(&last, nullptr) < 0) continue;
  std::cout << signals_seen << ' ';
}

// A helper uses CUDA first, but leaves the GPU's work to the process that started it.
void HelperFirst() {
  if (fork() == 0) {
    standin::Call("cudaDeviceSynchronize");
    std::exit(0);
  }
  wait(nullptr);
  standin::Launch();
}

// A helper that only loads the driver ends by exit (0), by _exit (-1) or by a signal.
void IdleHelperFirst(int ending) {
  if (fork() == 0) {
    // As cuInit does. The stand-in's would go on to make a context.
    void* tool = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
    if (ending > 0) std::raise(ending);
    if (ending < 0) _exit(0);
    std::exit(0);
  }
  wait(nullptr);
  standin::Launch();
}

// A worker is killed before any of its work has been written.
void LoseWorker() {
  if (fork() == 0) {
    standin::Launch();
    std::raise(SIGKILL);
  }
  wait(nullptr);
  standin::Launch();
}

// Prints how often CUPTI was finalized, once that is `expected` or it has waited for long.
void CountFinalizations(int expected) {
  for (int tries = 0; tries < 2000 && standin::Calls("cuptiFinalize") < expected; ++tries)
    usleep(10000);
  std::cout << standin::Calls("cuptiFinalize") << ' ';
}

// One step for either kind of trigger, and then work that no window holds.
void OneStep() {
  standin::ProfilerApi(true);
  nvtxRangePushA("step");
  for (int i = 0; i < 3; ++i) standin::Launch();
  nvtxRangePop();
  standin::ProfilerApi(false);
  standin::Launch();
}

// Answers one request, makes the file serving.PID, and stays until there is a file named stop.
void Serve(int kernels) {
  nvtxRangePushA("request");
  for (int i = 0; i < kernels; ++i) standin::Launch();
  nvtxRangePop();
  std::ofstream("serving." + std::to_string(getpid())).close();
  for (int tries = 0; tries < 6000 && access("stop", F_OK) != 0; ++tries) usleep(10000);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "steps";
  const int number = argc > 2 ? std::atoi(argv[2]) : 0;
  standin::Install();
  if (mode == "steps") Steps();
  if (mode == "exec") {
    standin::Init();
    execl(argv[0], argv[0], "work", "5", nullptr);
  }
  if (mode == "helper") HelperFirst();
  if (mode == "idle-helper") IdleHelperFirst(number);
  if (mode == "serve") Serve(number);
  if (mode == "lost-worker") LoseWorker();
  if (mode == "finalized") {
    OneStep();
    CountFinalizations(number);
  }
  if (mode == "to-group") CountSignal(0, number);
  if (mode == "to-parent") CountSignal(getppid(), number);
  if (mode == "to-old-group") {
    setpgid(0, 0);
    CountSignal(-getppid(), number);
  }
  if (mode == "stop") {
    std::signal(SIGCONT, [](int) { _exit(43); });
    kill(getppid(), SIGTSTP);
    sleep(20);
  }
  if (mode == "children") {
    nvtxMarkA("before the fork");
    for (int child = 1; child <= 2; ++child) {
      if (fork() == 0) {
        const nvtxRangeId_t range = nvtxRangeStartA("child");
        for (int i = 0; i < child; ++i) standin::Launch();
        nvtxRangeEnd(range);
        return 0;
      }
      wait(nullptr);
    }
  }
  if (mode == "work") {
    // Each rank works longer than the one before.
    const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
    for (int i = 0; i < number * (1 + std::atoi(rank == nullptr ? "0" : rank)); ++i) {
      standin::Launch();
      usleep(10);
    }
  }
  if (mode == "exit" || mode == "signal" || mode == "wait") standin::Launch();
  if (mode == "signal") std::raise(number);
  if (mode == "wait") {
    std::signal(SIGTERM, [](int) { _exit(42); });
    kill(getppid(), SIGTERM);
    sleep(20);
  }
  std::cout << "done\n";
  return mode == "exit" ? number : 0;
}
