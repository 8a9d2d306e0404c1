// Rules that save a flight recorder: which ranges and calls break them, and what bounds the saves.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr int kInvalidValueError = 1;

Options SavingOn(const std::string& rules) {
  return Options().SetKeepLast(1h).SetSaveOn(rules).SetSaveInterval(1h).SetDeadline(60s);
}

// Sorted.
std::vector<std::string> SavesIn(const std::string& folder = "gpuprof-saves") {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".gpuprof") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string NotesOfTrace(const Trace& trace) {
  std::string notes;
  for (const std::string& note : Summary(trace).notes) notes += note + '\n';
  return notes;
}

void FailOneCall() { standin::Call("cudaSetDevice", kInvalidValueError); }

// Fails calls until the recorder's tally says `words`.
bool FailUntilTold(const Session& session, const std::string& words) {
  return Eventually([&] {
    FailOneCall();
    return NotesOfTrace(session.Snapshot()).find(words) != std::string::npos;
  });
}

void CheckOnlyFailuresSave() {
  const Scratch scratch;
  {
    Session harmless(SavingOn("failed-call"));
    standin::Call("cudaStreamQuery", 600);
    standin::Call("cudaEventQuery", 600);
    standin::Call("cudaDeviceEnablePeerAccess", 704);
    standin::Call("cudaFuncGetAttributes", 98);
    Launch(1);
    CHECK_LACKS(NotesOfTrace(harmless.Stop()), "Rules have saved");
    CHECK(SavesIn().empty());
  }
  Session session(SavingOn("failed-call"));
  Launch(2);
  standin::Kernel refused;
  refused.result = kInvalidValueError;
  standin::Launch(refused);
  // At once, as a program that gives up does. The driver's call inside is no second failure.
  CHECK_HAS(NotesOfTrace(session.Stop()), "gpuprof-saves\".");
  REQUIRE(SavesIn().size() == 1);
  const Trace saved = MustLoad(SavesIn()[0]);
  GPUPROF_CHECK(saved, Kernels().Count() == 2 && ApiCalls().Failed().Count() == 1);
  CHECK_HAS(NotesOfTrace(saved), "saved because cudaLaunchKernel failed with CUDA error 1.");
}

TEST_CASE("a range that takes longer than its limit saves the recorder, which says why") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("range:quick:1h, range:req*:20ms"));
  for (const char* name : {"quick", "unnamed"}) {
    const Range range(name);
    std::this_thread::sleep_for(30ms);
  }
  const Range still_open("request that goes on");
  standin::Call("cudaSetDevice", kInvalidValueError);
  std::this_thread::sleep_for(30ms);
  std::ignore = session.Snapshot();
  {
    const Range range("request\033[2J");
    Launch(3, "slow");
    std::this_thread::sleep_for(30ms);
  }
  REQUIRE(Eventually([] { return SavesIn().size() == 1; }));
  const Trace saved = MustLoad(SavesIn()[0]);
  CHECK_COMPLETE(saved);
  GPUPROF_CHECK(saved, Kernels("slow").In("request?[2J").Count() == 3);
  CHECK_HAS(NotesOfTrace(saved),
            "This trace was saved because the range \"request\\x1B[2J\" took ");
  CHECK_HAS(NotesOfTrace(saved), "which is over its limit of 20 ms. That began ");

  const std::string notes = NotesOfTrace(session.Stop());
  CHECK_HAS(notes, "Rules have saved 1 trace in");
  CHECK_LACKS(notes, "skipped");
  CHECK_LACKS(notes, "This trace was saved");
}

TEST_CASE("a range that is longer than the kept time is saved, and its lost part is told") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("range:request:1s").SetKeepLast(1s));
  {
    const Range range("request");
    std::this_thread::sleep_for(1200ms);
  }
  session.Stop();
  REQUIRE(SavesIn().size() == 1);
  const Trace saved = MustLoad(SavesIn()[0]);
  const std::string notes = NotesOfTrace(saved);
  // Only a machine that stalls for a second lets it go, and then that is said.
  if (notes.find("had let that go") != std::string::npos) return;
  CHECK_HAS(notes, "lie before the trace's begin");
  CHECK(At(MustTabulate(saved, "nvtx_sum"), ":request", "Instances") == "1");
}

TEST_CASE("under gpuprof run, an NVTX range saves the recorder, and skipped saves are told") {
  const Scratch scratch;
  const Finished run =
      Gpuprof({"run", "-q", "--keep-last", "1h", "--save-on", "range:library:layer:0ns",
               "--save-interval", "1h", "--save-dir", "kept", "--", "sh", "-c",
               "mkdir other; cd other; " + Built("bin/standin_program")});
  CHECK(run.out == "done\n");
  CHECK_HAS(run.err, ".gpuprof, because the range \"library:layer\" took ");
  // The program has 30 of them.
  CHECK_HAS(run.err, "and skipped 29 saves: 29 came during another or within");
  REQUIRE(SavesIn("kept").size() == 1);
  GPUPROF_CHECK(MustLoad(SavesIn("kept")[0]), Kernels().In("library:layer").Count() >= 1);
}

TEST_CASE("a failed call saves the recorder, and a harmless result does not") {
  UseStandin();
  CheckOnlyFailuresSave();
}

TEST_CASE("a failed call saves the recorder where calls come from CUPTI's records") {
  UseStandin(kCupti12_4);
  CheckOnlyFailuresSave();
}

TEST_CASE("rules hold only while their Session records") {
  UseStandin();
  const Scratch scratch;
  const Session outer;
  FailOneCall();
  Session(SavingOn("failed-call")).Stop();
  {
    const Session later(SavingOn("failed-call").SetDelay(1h));
    FailOneCall();
  }
  std::ignore = outer.Snapshot();
  CHECK(SavesIn().empty());
}

TEST_CASE("saves that come too soon are skipped and counted", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("failed-call,range:*:0ns"));
  FailOneCall();
  REQUIRE(Eventually([] { return SavesIn().size() == 1; }));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int i = 0; i < 250; ++i) {
        const Range range("request");
        FailOneCall();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK_HAS(NotesOfTrace(session.Stop()), "and skipped 2,000 saves: 2,000 came during another");
  CHECK(SavesIn().size() == 1);
}

TEST_CASE("once the interval has passed, a rule saves again", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("failed-call").SetSaveInterval(20ms));
  CHECK(Eventually([&] {
    FailOneCall();
    return SavesIn().size() >= 2;
  }));
  session.Stop();
  CHECK_HAS(NotesOfTrace(MustLoad(SavesIn()[1])), "Rules have saved 1 trace in");
}

TEST_CASE("the cap counts other processes' saves, and nothing is deleted") {
  UseStandin();
  const Scratch scratch;
  std::filesystem::create_directory("gpuprof-saves");
  const std::string earlier = "gpuprof-saves/save-host-1-1.gpuprof";
  WriteFile(earlier, std::string((1 << 20) - 100, 'x'));
  WriteFile("gpuprof-saves/notes.txt", std::string(2 << 20, 'x'));
  Session session(SavingOn("failed-call").SetSaveInterval(0s).SetSaveCap(1 << 20));
  REQUIRE(FailUntilTold(session, "did not fit under the cap"));
  CHECK_HAS(NotesOfTrace(session.Snapshot()), "over their cap of 1 MiB. Move earlier saves away");
  CHECK(SavesIn() == std::vector{earlier});

  std::filesystem::rename(earlier, "moved");
  CHECK(Eventually([] {
    FailOneCall();
    return !SavesIn().empty();
  }));
}

TEST_CASE("a save that fails is counted, with its cause, and leaves nothing behind") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("failed-call"));
  FillDisk(true);
  FailOneCall();
  const Trace trace = session.Stop();
  FillDisk(false);
  CHECK_HAS(NotesOfTrace(trace), "and skipped 1 save: 1 failed. Cannot write");
  CHECK_HAS(NotesOfTrace(trace), "No space left");
  CHECK(std::filesystem::is_empty("gpuprof-saves"));
}

TEST_CASE("a save on a stalled disk holds up neither the program nor its recording") {
  UseStandin();
  const Scratch scratch;
  Session session(SavingOn("failed-call").SetSaveInterval(0s).SetDeadline(3s));
  StallDisk(true);
  FailOneCall();
  REQUIRE(Eventually([] { return !std::filesystem::is_empty("gpuprof-saves"); }));
  Launch(100);
  FailOneCall();
  const Trace trace = session.Stop();
  CHECK(SavesIn().empty());
  StallDisk(false);
  GPUPROF_CHECK(trace, Kernels().Count() == 100);
  CHECK_HAS(NotesOfTrace(trace), "1 came during another");
  CHECK_HAS(NotesOfTrace(trace), "One more was still being written");
  CHECK(Eventually([] { return SavesIn().size() == 1; }));
}

TEST_CASE("telling of a save raises no signal if nobody reads standard error") {
  const Scratch scratch;
  const Finished finished = InChild([] {
    std::signal(SIGPIPE, SIG_DFL);
    int ends[2];
    if (pipe(ends) != 0 || dup2(ends[1], STDERR_FILENO) < 0 || close(ends[0]) != 0) _exit(1);
    standin::Install();
    std::ignore = Start(SavingOn("failed-call"));
    FailOneCall();
    FailOneCall();
  });
  CHECK(finished.code == 0);
  CHECK(SavesIn().size() == 1);
}

TEST_CASE("a rule that cannot work is refused at the start") {
  UseStandin();
  const Scratch scratch;
  for (const char* rules : {"slow", "range:step", "range::5ms", "range:step:soon", "failed-call,",
                            "range:step:-5ms", "range:step>5ms"}) {
    CHECK_HAS(Session(SavingOn(rules)).status(), "Give range:NAME:LIMIT or failed-call");
  }
  CHECK_HAS(Session(Options().SetSaveOn("failed-call")).status(), "Set GPUPROF_KEEP_LAST");
  CHECK_HAS(Session(SavingOn("failed-call").SetKeepLast(100ms)).status(), "at least a second");
  CHECK_HAS(Session(SavingOn("failed-call").SetApiTracing(ApiTracing::kOff)).status(),
            "cannot see calls");
  CHECK_HAS(Session(Options().SetSaveCap(1 << 20)).status(), "there is no rule");
  CHECK(scratch.Files().empty());

  WriteFile("file", "");
  CHECK_HAS(Session(SavingOn("failed-call").SetSaveDir("file/saves")).status(),
            "Cannot save in \"file/saves\"");
  const Finished run =
      RunProgram({"--keep-last", "1s", "--save-on", "failed-call", "--save-dir", "file/saves"});
  CHECK(run.code == 2);
  CHECK(run.out.empty());
}

}  // namespace
}  // namespace gpuprof::testing
