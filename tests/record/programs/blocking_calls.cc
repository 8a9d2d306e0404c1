// A program that is held up in known ways, and prints what it sees of its calls.
//
// Usage: blocking_calls (known | signals | cancel | fork | helper)

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <string>
#include <thread>

#include "tests/standin/standin.h"

namespace {

using std::chrono::milliseconds;

// Three usleep of 10 ms, and then one wait of at least 20 ms in each of four other calls.
void Known() {
  for (int i = 0; i < 3; ++i) usleep(10'000);
  poll(nullptr, 0, 20);
  std::promise<void> never;
  never.get_future().wait_for(milliseconds(20));
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  timespec until{};
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += 25'000'000;
  until.tv_sec += until.tv_nsec / 1'000'000'000;
  until.tv_nsec %= 1'000'000'000;
  pthread_mutex_lock(&mutex);
  std::printf("timed out %d\n", pthread_cond_timedwait(&condition, &mutex, &until) == ETIMEDOUT);
  std::thread contender([&] {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  });
  std::this_thread::sleep_for(milliseconds(200));
  pthread_mutex_unlock(&mutex);
  contender.join();
}

std::array<int, 2> silent_pipe;
sigjmp_buf way_out;

void ArmAlarm(void (*handler)(int), suseconds_t period_us) {
  struct sigaction action {};
  action.sa_handler = handler;
  sigaction(SIGALRM, &action, nullptr);
  const itimerval timer = {{0, period_us}, {0, period_us}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void Signals() {
  // A handler makes wrapped calls of its own, in the middle of others.
  ArmAlarm([](int) { poll(nullptr, 0, 0); }, 200);
  char byte = 0;
  const bool interrupted = read(silent_pipe[0], &byte, 1) < 0 && errno == EINTR;
  std::printf("interrupted %d\n", interrupted);
  int errno_kept = 0;
  for (int i = 0; i < 2000; ++i) errno_kept += read(-1, &byte, 1) < 0 && errno == EBADF ? 1 : 0;
  std::printf("errno kept %d\n", errno_kept);
  if (sigsetjmp(way_out, 1) == 0) {
    ArmAlarm([](int) { siglongjmp(way_out, 1); }, 20'000);
    std::printf("read %zd\n", read(silent_pipe[0], &byte, 1));
  }
  ArmAlarm(SIG_IGN, 0);
  usleep(10'000);
  std::printf("jumped out\n");
}

void* WaitForEver(void* on_condition) {
  struct Farewell {
    ~Farewell() { std::printf("destructor ran\n"); }
  } const farewell;
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  char byte = 0;
  if (on_condition == nullptr) std::printf("read %zd\n", read(silent_pipe[0], &byte, 1));
  pthread_mutex_lock(&mutex);
  while (true) pthread_cond_wait(&condition, &mutex);
}

void Cancel() {
  for (void* on_condition : {static_cast<void*>(nullptr), static_cast<void*>(&silent_pipe)}) {
    pthread_t thread{};
    pthread_create(&thread, nullptr, WaitForEver, on_condition);
    usleep(10'000);
    pthread_cancel(thread);
    void* result = nullptr;
    pthread_join(thread, &result);
    std::printf("cancelled %d\n", result == PTHREAD_CANCELED);
  }
}

// While another thread logs without pause.
void Fork() {
  std::atomic<bool> done{false};
  std::thread busy([&] {
    while (!done) usleep(1);
  });
  int sum = 0;
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0) {
      poll(nullptr, 0, 1);
      _exit(i);
    }
    int status = 0;
    wait(&status);
    sum += WEXITSTATUS(status);
  }
  done = true;
  busy.join();
  std::printf("statuses %d, shell %d\n", sum, WEXITSTATUS(std::system("exit 7")));
}

// A helper loads the driver and waits, but leaves the GPU's work to this process.
void Helper() {
  if (fork() == 0) {
    // As cuInit does. The stand-in's would go on to make a context.
    void* tool = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
    usleep(10'000);
    std::exit(0);
  }
  wait(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "known";
  if (pipe(silent_pipe.data()) != 0) return 1;
  standin::Install();
  if (what == "helper") Helper();
  standin::Launch();
  if (what == "known") Known();
  if (what == "signals") Signals();
  if (what == "cancel") Cancel();
  if (what == "fork") Fork();
  standin::Launch();
}
