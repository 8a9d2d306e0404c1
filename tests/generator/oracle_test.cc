// That the oracle can fail, and that a run reports what it finds.

#include "tests/generator/oracle.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <sstream>

#include "tests/generator/campaign.h"
#include "tests/generator/interpreter.h"
#include "tests/generator/standin/standin_backend.h"
#include "tests/support/testing.h"

namespace gpuprof::generator {
namespace {

using testing::ReadFile;
using testing::Scratch;

Program SmallProgram() {
  Work copy;
  copy.kind = Work::kCopy;
  copy.way = Way::kAsync;
  copy.direction = Direction::kHostToDevice;
  copy.bytes = 4096;
  return {1,
          {},
          {{step::StartSession{}},
           {step::BeginRange{RangeKind::kOwn, "step", -1}},
           {step::Submit{Work(), kDefaultStream}},
           {step::EndRange{0}},
           {step::Submit{copy, kNonBlockingStream}},
           {step::Allocate{0, Memory::kDevice, 4096, kDefaultStream, "weights"}},
           {step::WaitForDevice{}}}};
}

Entry& EntryOf(Ledger& ledger, Subject subject) {
  return *std::find_if(ledger.entries.begin(), ledger.entries.end(),
                       [&](const Entry& entry) { return entry.subject == subject; });
}

std::string FaultsAfter(Ledger ledger, void (*falsify)(Ledger&)) {
  falsify(ledger);
  std::string kinds;
  for (const Finding& finding : Judge(ledger, 1, ".").wrong) kinds += finding.kind + "\n";
  return kinds;
}

TEST_CASE("the oracle accepts a true ledger, and finds each lie in a false one") {
  const Scratch scratch;
  StandinBackend backend;
  const Ledger ledger = Interpret(SmallProgram(), backend, ".");
  const auto faults_after = [&](auto falsify) { return FaultsAfter(ledger, falsify); };
  const Judgement honest = Judge(ledger, 1, ".");
  CHECK(honest.wrong.empty());
  CHECK(honest.undecided.empty());
  CHECK(honest.checks > 100);

  CHECK(faults_after([](Ledger& l) { EntryOf(l, Subject::kCopies).bytes = Exactly(4097); }) ==
        "Copies.Bytes too low, live\n");
  CHECK(faults_after([](Ledger& l) { EntryOf(l, Subject::kSyncs).count = Exactly(0); }) ==
        "Syncs.Count too high, live\n");
  CHECK(faults_after([](Ledger& l) { ++l.counted[kPlainKernel]; }) ==
        "the kernels contradict the ledger\n");
  CHECK_HAS(faults_after([](Ledger& l) { l.ranges[0].open.end = l.sessions[0].end; }), ".In.");
  CHECK_HAS(faults_after([](Ledger& l) { l.recordings[0].windows[0].end = l.ranges[0].open.end; }),
            "Allocations.Count too high");
}

TEST_CASE("the oracle finds lies about rates, leaks and failures") {
  const Scratch scratch;
  Work kernel;
  kernel.spin_us = 100;
  Work refused;
  refused.way = Way::kRefused;
  const Program program{1,
                        {},
                        {{step::StartSession{}},
                         {step::BeginRange{RangeKind::kOwn, "pipeline", -1, 1 << 20, 1 << 24}},
                         {step::Submit{kernel, kDefaultStream}},
                         {step::Submit{refused, kDefaultStream}},
                         {step::Allocate{0, Memory::kDevice, 4096, kDefaultStream, ""}},
                         {step::WaitForDevice{}},
                         {step::EndRange{0}}}};
  StandinBackend backend;
  const Ledger ledger = Interpret(program, backend, ".");
  const auto faults_after = [&](auto falsify) { return FaultsAfter(ledger, falsify); };
  CHECK(faults_after([](Ledger&) {}).empty());
  CHECK_HAS(faults_after([](Ledger& l) { l.ranges[0].bytes += 100; }), "Ranges.Bandwidth too low");
  CHECK_HAS(faults_after([](Ledger& l) { *l.peaks.flops_per_second *= 2; }),
            "Ranges.FlopUtilization too high");
  CHECK_HAS(faults_after([](Ledger& l) { EntryOf(l, Subject::kApiCalls).failed = false; }),
            "ApiCalls.Failed.Count too high");
  CHECK_HAS(faults_after(
                [](Ledger& l) { EntryOf(l, Subject::kAllocations).freed = l.ranges[0].open.end; }),
            "Allocations.Unfreed.Bytes too high");
}

TEST_CASE("an open range that does not fit under the cap is missed in coverage") {
  const Scratch scratch;
  step::StartSession capped;
  capped.session = 1;
  capped.cap_bytes = 1;
  StandinBackend backend;
  const Program program{1,
                        {},
                        {{step::StartSession{}},
                         {step::BeginRange{RangeKind::kOwn, "step", -1}},
                         {capped},
                         {step::StopSession{1}}}};
  const Trace trace = Interpret(program, backend, ".").recordings.at(0).trace;
  CHECK(Check(trace, expect::Ranges().Count() == 0).inconclusive());
}

// Its pitched memsets leave no sign, as if CUPTI had lost both record and call.
class ForgetfulBackend : public StandinBackend {
 public:
  void Submit(const Work& work, Stream stream, int tag) override {
    if (work.kind != Work::kMemset || work.way != Way::kPitched)
      StandinBackend::Submit(work, stream, tag);
  }
};

// Waiting for an event fails in the given way.
class FailingBackend : public StandinBackend {
 public:
  explicit FailingBackend(void (*fail)()) : fail_(fail) {}
  void WaitForEvent(int) override { fail_(); }

 private:
  void (*fail_)();
};

struct Run {
  int code;
  std::string summary;
};

Run RunPlan(const Plan& plan) {
  std::ostringstream summary;
  const int code = RunCampaign(plan, summary);
  return {code, summary.str()};
}

Plan SmallPlan(Features features) {
  Plan plan = StandinPlan();
  plan.mix.with = features;
  plan.mix.without = ~features;
  plan.count = 24;
  plan.out = "out";
  return plan;
}

TEST_CASE("generated programs get no wrong verdict, and nearly all are decided") {
  const Scratch scratch;
  Plan plan = StandinPlan();
  plan.count = GPUPROF_GENERATED_PROGRAMS;
  plan.shrink_seconds = 0;
  const Run run = RunPlan(plan);
  INFO(run.summary << "To study one: generated_standin_programs --seed SEED --count 1");
  CHECK(run.code == 0);
}

TEST_CASE("a lost record fails the run, and shrinks to two steps") {
  const Scratch scratch;
  Plan plan = SmallPlan({});
  plan.make_backend = [] { return std::make_unique<ForgetfulBackend>(); };
  plan.shrink_seconds = 100;
  const Run run = RunPlan(plan);
  CHECK(run.code == 1);
  CHECK_HAS(run.summary, "Memsets.Count too low, live; seeds ");

  int shrunk = 0;
  for (const auto& file :
       std::filesystem::directory_iterator("out/wrong/Memsets-Count-too-low-live")) {
    std::filesystem::path path = file.path();
    if (path.string().find("-shrunk.txt") == std::string::npos) continue;
    ++shrunk;
    const std::string report = ReadFile(path);
    CHECK_HAS(report, "with \n  thread 0: start Session 0\n  thread 0: memset(pitched");
    CHECK_HAS(report.substr(report.find('\n', report.find("memset(pitched")), 9), "Ledger:");
    CHECK(Load({path.replace_extension(".gpuprof")}).ok());
  }
  CHECK(shrunk > 0);
  CHECK(RunPlan(plan).code == 2);  // so that evidence is not mixed up
}

TEST_CASE("an error, a crash or a hang ends its process, and the run goes on") {
  using Failure = std::pair<void (*)(), const char*>;
  const auto [fail, words] = GENERATE(
      Failure([] { throw CudaError("cudaEventSynchronize gave error 1", false); }, "gave error 1"),
      Failure([] { std::raise(SIGKILL); }, "the process died: Killed"),
      Failure([] { std::raise(SIGALRM); }, "the watchdog ended the process"));
  const Scratch scratch;
  Plan plan = SmallPlan(SetOf({kEvents}));
  plan.make_backend = [fail = fail] { return std::make_unique<FailingBackend>(fail); };
  std::uint64_t healthy = 0;
  for (std::uint64_t seed = 0; seed < plan.count; ++seed)
    healthy += TextOf(Generate(seed, plan.mix)).find("wait for event") == std::string::npos ? 1 : 0;
  REQUIRE(healthy < plan.count);

  const Run run = RunPlan(plan);
  CHECK(run.code == 1);
  CHECK_HAS(run.summary, words);
  CHECK_HAS(run.summary, std::to_string(healthy) + " of 24 programs ran");
}

TEST_CASE("a fault of the GPU ends the whole run") {
  const Scratch scratch;
  Plan plan = SmallPlan({});
  plan.jobs = 1;
  plan.make_backend = []() -> std::unique_ptr<Backend> { throw CudaError("error 700", true); };
  const Run run = RunPlan(plan);
  CHECK(run.code == 1);
  CHECK_HAS(run.summary, "1  error 700; seeds 0\n");
  CHECK_HAS(run.summary, "The GPU faulted");
}

}  // namespace
}  // namespace gpuprof::generator
