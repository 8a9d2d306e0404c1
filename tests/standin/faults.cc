#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "tests/standin/state.h"

namespace standin {
namespace {

struct Faults {
  Faults() {
    const char* text = std::getenv("STANDIN_FAULT");
    std::istringstream words(text == nullptr ? "" : text);
    std::string what, name;
    words >> what >> name;
    if (what == "hang") hanging.insert(name);
    if (what == "crash") crashing = name;
    if (what == "fail") words >> failing[name];
    losing = what == "lose";
  }

  std::mutex mutex;
  std::condition_variable released;
  std::map<std::string, int> calls, failing;
  std::set<std::string> hanging;
  std::string crashing;
  std::atomic<bool> losing;
};

Faults& TheFaults() {
  static auto* const faults = new Faults;
  return *faults;
}

}  // namespace

Machine& TheMachine() {
  static Machine machine;
  return machine;
}

std::string Folder(const std::string& which) { return STANDIN_FOLDER "/" + which; }

void Install(const Machine& machine, bool with_cupti) {
  TheMachine() = machine;
  const std::string version = machine.cupti_version >= 130000 ? "13" : "12";
  if (dlopen((Folder("driver") + "/libcuda.so.1").c_str(), RTLD_NOW) == nullptr) std::abort();
  if (with_cupti &&
      dlopen((Folder(version) + "/libcupti.so." + version).c_str(), RTLD_NOW) == nullptr)
    std::abort();
}

std::uint64_t Now() {
  timespec time{};
  clock_gettime(TheMachine().raw_clock ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1000000000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

std::int64_t SteadyNs() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

int Enter(const char* function) {
  Faults& faults = TheFaults();
  std::unique_lock lock(faults.mutex);
  ++faults.calls[function];
  if (faults.crashing == function) std::raise(SIGKILL);
  faults.released.wait(lock, [&] { return faults.hanging.count(function) == 0; });
  return faults.failing[function];
}

void Fail(const std::string& function, int result) {
  const std::lock_guard lock(TheFaults().mutex);
  TheFaults().failing[function] = result;
}

void Hang(const std::string& function) {
  const std::lock_guard lock(TheFaults().mutex);
  TheFaults().hanging.insert(function);
}

void Release() {
  const std::lock_guard lock(TheFaults().mutex);
  TheFaults().hanging.clear();
  TheFaults().released.notify_all();
}

void LoseKernels(bool lose) { TheFaults().losing = lose; }
bool LosingKernels() { return TheFaults().losing; }

int Calls(const std::string& function) {
  const std::lock_guard lock(TheFaults().mutex);
  return TheFaults().calls[function];
}

int CuptiCalls() {
  const std::lock_guard lock(TheFaults().mutex);
  int total = 0;
  for (const auto& [name, count] : TheFaults().calls)
    total += name.rfind("cupti", 0) == 0 ? count : 0;
  return total;
}

}  // namespace standin
