// `gpuprof snapshot` and `gpuprof top`, as a user runs them.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/record/live_testing.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Options LiveRecorder() { return Options().SetKeepLast(1h).SetLive(true); }

Finished AskThisProcess(const std::string& command, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {command, std::to_string(getpid())});
  return Gpuprof(flags);
}

// Runs `script` in a shell, in which $G is the command, $P the stand-in's program, and `await N`
// waits until N of those serve.
Finished RunServers(const std::string& script) {
  const std::string await =
      "await() { until [ $(ls | grep -c ^serving) = $1 ]; do sleep 0.02; done; }; ";
  return Run({"G=" + Built("bin/gpuprof"), "P=" + Built("bin/standin_program"), "sh", "-c",
              await + script + "; touch stop; wait"});
}

// What the command writes to a terminal of this size.
std::string OnTerminal(std::uint16_t lines, std::uint16_t columns, std::vector<std::string> words) {
  const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (master < 0 || grantpt(master) != 0 || unlockpt(master) != 0) return "";
  const winsize size{lines, columns, 0, 0};
  ioctl(master, TIOCSWINSZ, &size);
  const int kept_open = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::string shown;
  std::thread reader([&] {
    char block[4096];
    for (ssize_t got = 0; (got = read(master, block, sizeof block)) > 0;)
      shown.append(block, static_cast<std::size_t>(got));
  });
  words.insert(words.begin(), {"TERM=xterm", "sh", "-c", R"(exec "$@" >"$0")", ptsname(master),
                               Built("bin/gpuprof")});
  const Finished finished = Run(words);
  close(kept_open);
  reader.join();
  close(master);
  CHECK(finished.err.empty());
  return shown;
}

TEST_CASE("snapshot fetches the flight recording, and the process goes on recording") {
  UseStandin();
  const Scratch scratch;
  Session session(LiveRecorder());
  {
    const Range request("request");
    Launch(3, "first");
  }
  const std::string name = "snapshot-" + std::to_string(getpid());
  const Finished fetched = AskThisProcess("snapshot");
  CHECK(fetched.code == 0);
  REQUIRE(fetched.out == name + "-1.gpuprof\n");
  const Trace first = MustLoad(name + "-1.gpuprof");
  CHECK_COMPLETE(first);
  GPUPROF_CHECK(first, Kernels().Count() == 3 && Kernels("first").In("request").Count() == 3);
  struct stat facts {};
  stat((name + "-1.gpuprof").c_str(), &facts);
  CHECK((facts.st_mode & 0777) == 0600);

  Launch(2, "second");
  REQUIRE(AskThisProcess("snapshot").out == name + "-2.gpuprof\n");
  GPUPROF_CHECK(MustLoad(name + "-2.gpuprof"), Kernels().Count() == 5);

  CHECK_HAS(AskThisProcess("snapshot", {"-o", "-"}).err, "cannot go to standard output");
  WriteFile("kept", "earlier");
  CHECK_HAS(AskThisProcess("snapshot", {"-o", "kept"}).err, "exists already");
  CHECK(ReadFile("kept") == "earlier");
  CHECK(AskThisProcess("snapshot", {"-o", "kept", "--overwrite"}).code == 0);
  GPUPROF_CHECK(MustLoad("kept"), Kernels().Count() == 5);

  Launch(1);
  const Trace whole = session.Stop();
  CHECK_COMPLETE(whole);
  GPUPROF_CHECK(whole, Kernels().Count() == 6);
}

TEST_CASE("a snapshot beside running work says that it is incomplete") {
  UseStandin();
  const Scratch scratch;
  const Session session(LiveRecorder());
  LaunchEndless();
  const Finished fetched = AskThisProcess("snapshot");
  CHECK(fetched.code == 0);
  CHECK_HAS(fetched.err, "which is incomplete");
  const std::string screen = AskThisProcess("top", {"--last", "1h"}).out;
  CHECK_HAS(screen, "Kernels: partial");
  CHECK_LACKS(screen, "No kernel");
  standin::FinishKernels();
}

TEST_CASE("snapshot and top say why they cannot read a process") {
  UseStandin();
  const Scratch scratch;
  const auto check_refused = [](const std::string& pid, const char* why) {
    for (const char* command : {"snapshot", "top"}) {
      const Finished refused = Gpuprof({command, pid});
      CHECK(refused.code == 2);
      CHECK_HAS(refused.err, why);
    }
  };
  const std::string self = std::to_string(getpid());
  check_refused("python", "\"python\" is not a process id");
  check_refused("2000000000", "There is no process 2000000000");

  const pid_t child = fork();
  if (child == 0) {
    const Session session(LiveRecorder());
    raise(SIGSTOP);
    _exit(0);
  }
  siginfo_t news{};
  waitid(P_PID, static_cast<id_t>(child), &news, WSTOPPED | WNOWAIT);
  check_refused(std::to_string(child), "It is stopped");
  kill(child, SIGKILL);
  waitid(P_PID, static_cast<id_t>(child), &news, WEXITED | WNOWAIT);
  check_refused(std::to_string(child), "It has ended");
  waitpid(child, nullptr, 0);

  {
    const Session without(Options().SetKeepLast(1h));
    CHECK(LiveSocketsOf(getpid()).empty());
    check_refused(self, "opted in");
  }
  {
    const Session later(LiveRecorder().SetDelay(1h));
    check_refused(self, "delay");
  }
  CHECK(Eventually([] { return LiveSocketsOf(getpid()).empty(); }));
  check_refused(self, "opted in");
  CHECK(scratch.Files().empty());
  CHECK_HAS(Session(Options().SetLive(true)).status(), "Set GPUPROF_KEEP_LAST (--keep-last) too");
}

TEST_CASE("the id of gpuprof run, or of a launcher, stands for the processes under it") {
  const Scratch scratch;
  const Finished finished = RunServers(
      "$G run -q -o traces/ --keep-last 1h --live -- "
      "sh -c 'touch serving; until [ -e go ]; do sleep 0.02; done; $P serve 3 & $P serve 4; wait' &"
      " await 1; $G snapshot $!; touch go;"
      " await 3; $G snapshot $! -o both.gpuprof; $G top $! --last 1h");
  CHECK_HAS(finished.err, "begins when the program first uses CUDA");
  CHECK_HAS(finished.err, "took a snapshot of 2 processes under process");
  CHECK_HAS(finished.out, "2 processes under process");
  const Trace both = MustLoad("both.gpuprof");
  CHECK(CoverageOf(both).windows.size() == 2);
  GPUPROF_CHECK(both, Kernels().In("request").Count() == 7);
}

TEST_CASE("without --live, gpuprof run offers nothing") {
  const Scratch scratch;
  const Finished finished =
      RunServers("$G run -q --keep-last 1h -- $P serve 3 & await 1; $G snapshot $!; echo $?");
  CHECK_HAS(finished.err, "Neither it nor a process that it started has opted in");
  CHECK_HAS(finished.out, "2\n");
}

TEST_CASE("piped, top prints one plain screen") {
  UseStandin();
  const Session session(LiveRecorder());
  for (int i = 0; i < 7; ++i) {
    const Range request("request\033]0;title\a\r\n");
    standin::Launch({"gemm\033[2J\xc2\x9b", 2000});
  }
  const Finished top = AskThisProcess("top", {"--last", "1h"});
  CHECK(top.code == 0);
  INFO(top.out);
  CHECK(std::regex_search(top.out, std::regex("100.0 +14 us +7 +2 us +2 us +gemm")));
  CHECK_HAS(top.out, "request\\x1B]0;title");
  CHECK_HAS(top.out, "cudaLaunchKernel");
  CHECK(top.out.find_first_of("\033\a\r\x9b") == std::string::npos);
  CHECK(top.out.find(": the last ") == top.out.rfind(": the last "));
  // The share is of the time that is shown, and not of that from the first kernel to the last.
  std::this_thread::sleep_for(100ms);
  CHECK(std::regex_search(AskThisProcess("top", {"--last", "1h"}).out,
                          std::regex(" 7 +[0-9.]+ us +0\\.0\n")));

  const Finished two = AskThisProcess(
      "top", {"--last", "1h", "--interval", "100ms", "-n", "2", "-r", "cuda_api_sum"});
  CHECK(two.out.find(": the last ") != two.out.rfind(": the last "));
  CHECK_LACKS(two.out, "gemm");
  CHECK_HAS(AskThisProcess("top", {"--interval", "0"}).err, "--interval cannot be \"0\"");
  CHECK_HAS(AskThisProcess("top", {"-r", "kernels"}).err, "There is no report");
}

TEST_CASE("top looks only at the last moments, and leaves the recording whole") {
  UseStandin();
  Session session(LiveRecorder());
  Launch(3, "long_ago");
  std::ignore = session.Snapshot();
  std::this_thread::sleep_for(300ms);
  const std::string screen = AskThisProcess("top", {"--last", "200ms"}).out;
  CHECK_HAS(screen, "the last 200 ms");
  CHECK_LACKS(screen, "long_ago");
  CHECK_LACKS(screen, "partial");
  GPUPROF_CHECK(session.Stop(), Kernels("long_ago").Count() == 3);
}

TEST_CASE("on a terminal, top redraws a screen that fits") {
  UseStandin();
  const Session session(LiveRecorder());
  std::vector<std::string> names(40);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = "kernel_" + std::to_string(i) + "\033[31m" + std::string(200, 'x');
    const Range range(names[i]);
    Launch(1, names[i].c_str());
  }
  constexpr std::uint16_t kLines = 24;
  const std::string shown = OnTerminal(
      kLines, 80, {"top", std::to_string(getpid()), "-n2", "--interval=100ms", "--last=1h"});
  if (shown.empty()) SKIP_TEST("There are no pseudo-terminals here.");
  const std::size_t second = shown.rfind("\033[H");
  REQUIRE(second > 0);
  const std::string screen =
      std::regex_replace(shown.substr(second), std::regex("\033\\[[HKJ]|\r"), "");
  INFO(screen);
  CHECK(screen.find('\033') == std::string::npos);
  CHECK(std::count(screen.begin(), screen.end(), '\n') < kLines);
  CHECK_HAS(screen, " of 40");
  CHECK_HAS(screen, "no room for 1 more table");
  std::istringstream rows(screen);
  for (std::string row; std::getline(rows, row);) {
    row = std::regex_replace(row, std::regex("\u2026"), ".");
    CHECK(row.size() < 80);
  }
}

TEST_CASE("top ends well when its process does") {
  const Scratch scratch;
  const Finished finished = RunServers(
      "$G run -q --keep-last 1h --live -- $P serve 3 & await 1; run=$!;"
      " (until [ -s screens ]; do sleep 0.02; done; touch stop) &"
      " $G top $run -n 1000 --interval 100ms >screens; echo top=$?");
  CHECK_HAS(finished.out, "top=0");
  CHECK_HAS(finished.err, "The recording has ended.");
}

}  // namespace
}  // namespace gpuprof::testing
