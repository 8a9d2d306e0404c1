#include "tools/early_exit.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>

#include "lib/analyze/read_limit.h"
#include "tools/command.h"

namespace gpuprof::impl {
namespace {

// Plain pointers, since they are read where nothing may allocate.
std::atomic<const char*> unfinished_output = nullptr;
const char* over_limit_message = "";

void RemoveUnfinishedOutput() {
  if (const char* path = unfinished_output.load()) unlink(path);
}

// It does not throw: Abseil's hash tables are left broken by an allocation that does.
void EndOverLimit() {
  static std::atomic<bool> ending = false;
  while (ending.exchange(true)) pause();  // another thread is saying it
  RemoveUnfinishedOutput();
  std::fflush(stdout);
  if (isatty(STDERR_FILENO) != 0) std::fputs("\r\033[K", stderr);  // a line of progress
  std::fputs(over_limit_message, stderr);
  _exit(kMistake);
}

}  // namespace

void RemoveOnEarlyExit(const std::string& path) {
  static std::string kept;
  unfinished_output = nullptr;
  kept = path;
  unfinished_output = kept.c_str();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int caught) {
      RemoveUnfinishedOutput();  // NOLINT(bugprone-signal-handler): the atomic takes no lock
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

void HoldToReadLimit() {
  const Result<std::uint64_t> limit = ReadLimit();
  if (!limit.ok()) return;  // reading the trace reports it
  static const std::string message =
      "gpuprof: " +
      OverReadLimit("This command", *limit, "Read fewer files at once, narrow it with a filter")
          .ToString() +
      "\n";
  over_limit_message = message.c_str();
  MemoryMeter::Start(*limit + kWorkingRoomBytes, EndOverLimit);
}

}  // namespace gpuprof::impl
