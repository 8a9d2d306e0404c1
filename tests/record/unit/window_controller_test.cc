#include "lib/record/session/window_controller.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// No healthy step takes this long.
Deadline Ample() { return After(60s); }

// Does what it should for one source, unless a test says otherwise.
class FakeProducer final : public Producer {
 public:
  FakeProducer(RecordSink& sink, Source source)
      : source_(source), chunks_([&sink](EncodedChunk chunk) { sink.Push(std::move(chunk), 0); }) {}

  void GatherCall() {
    const MutexLock lock(mutex_);
    Shape shape;
    shape.name = chunks_.Name("cudaGetDevice");
    const std::int64_t now_ns = ClockNs(CLOCK_REALTIME);
    chunks_.Add(Kind::kCall, shape, {now_ns, now_ns, ++calls_});
  }

  Result<Claim> Enable(const Settings& settings) override {
    enabled = true;
    Claim claim{Bit(source_)};
    if (Status status = on_enable(settings, claim); !status.ok()) return status;
    return claim;
  }
  void Poll(bool /*flush*/) override { on_poll(); }
  Settlement Settle(const Edge& edge) override {
    Settlement settlement{Bit(source_)};
    on_settle(edge, settlement);
    return settlement;
  }
  void HandOver() override {
    on_hand_over();
    const MutexLock lock(mutex_);
    chunks_.Cut();
  }
  void Disable() override { enabled = false; }

  // Set these while the control thread has no task.
  std::function<Status(const Settings&, Claim&)> on_enable = [](const Settings&, Claim&) {
    return Status();
  };
  std::function<void(const Edge&, Settlement&)> on_settle = [](const Edge&, Settlement&) {};
  std::function<void()> on_poll = [] {};
  std::function<void()> on_hand_over = [] {};
  std::atomic<bool> enabled{false};

 private:
  const Source source_;
  Mutex mutex_;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t calls_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A controller with two producers.
struct Rig {
  Rig() { clock.Start(); }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { release.Open(); }

  FakeProducer& Add(Source source) {
    auto owned = std::make_unique<FakeProducer>(writer, source);
    FakeProducer& producer = *owned;
    controller.AddProducer(std::move(owned));
    return producer;
  }
  static WindowPtr NewWindow(const Settings& settings = {}) {
    return std::make_shared<Window>(
        std::make_shared<TraceStore>(settings.memory_cap, std::nullopt, nullptr), settings);
  }
  WindowPtr Open(const Settings& settings = {}) {
    WindowPtr window = NewWindow(settings);
    REQUIRE_OK(controller.Open(window, Ample()));
    return window;
  }
  // Returns once the control thread has done all that it was asked to.
  void CatchUp() {
    REQUIRE_OK(controller.Run("catching up", Ample(), [] { return Status(); }));
  }
  Trace Close(const WindowPtr& window, Deadline deadline = Ample()) {
    std::ignore = controller.Close(window, deadline);
    return writer.View(*window);
  }
  Window::Phase PhaseOf(const WindowPtr& window) {
    return writer.With(*window, [](const Window& w) { return w.phase; });
  }

  Latch release;  // of a producer that hangs
  Clock clock;
  ThreadNames threads;
  ChunkWriter writer{clock, threads};
  WindowController controller{clock, writer};
  FakeProducer& calls = Add(Source::kApiCalls);
  FakeProducer& allocations = Add(Source::kAllocations);
};

std::string CallsState(const Trace& trace) { return testing::StateOf(trace, Source::kApiCalls); }
std::string AllocationsState(const Trace& trace) {
  return testing::StateOf(trace, Source::kAllocations);
}
std::string HasCalls(const Trace& trace, int count) {
  return testing::Outcome(trace, expect::ApiCalls().Count() == count);
}

TEST_CASE("WindowController: a source is complete once it is claimed and confirmed",
          "[concurrency]") {
  Rig rig;
  std::string state = "complete";
  std::string zero = "passed";
  SECTION("both") {}
  SECTION("not claimed") {
    rig.allocations.on_enable = [](const Settings&, Claim& claim) {
      claim.sources = 0;
      return Status();
    };
    state = "off";
    zero = "inconclusive";
  }
  SECTION("not confirmed") {
    rig.allocations.on_settle = [](const Edge&, Settlement& settlement) { settlement = {}; };
    state = "partial";
    zero = "inconclusive";
  }
  const WindowPtr window = rig.Open();
  rig.calls.GatherCall();
  const Trace trace = rig.Close(window);
  CHECK(AllocationsState(trace) == state);
  CHECK(testing::Outcome(trace, expect::Allocations().Count() == 0) == zero);
  CHECK(HasCalls(trace, 1) == "passed");
  CHECK(testing::StateOf(trace, Source::kKernels) == "off");
}

TEST_CASE("WindowController: a window goes through its phases in order", "[concurrency]") {
  Rig rig;
  const WindowPtr window = Rig::NewWindow();
  Window::Phase enabled_in = Window::Phase::kClosed;
  Window::Phase settled_in = Window::Phase::kClosed;
  rig.calls.on_enable = [&](const Settings&, Claim&) {
    enabled_in = rig.PhaseOf(window);
    return Status();
  };
  rig.calls.on_settle = [&](const Edge&, Settlement&) { settled_in = rig.PhaseOf(window); };
  REQUIRE_OK(rig.controller.Open(window, Ample()));
  CHECK(enabled_in == Window::Phase::kOpening);
  CHECK(rig.PhaseOf(window) == Window::Phase::kOpen);
  rig.Close(window);
  CHECK(settled_in == Window::Phase::kSettling);
  CHECK(rig.PhaseOf(window) == Window::Phase::kClosed);
  rig.CatchUp();
  CHECK_FALSE(rig.calls.enabled);
}

TEST_CASE("WindowController: a producer that throws leaves doubt", "[concurrency]") {
  Rig rig;
  const auto fail = [] { throw std::runtime_error("out of order"); };
  const WindowPtr window = rig.Open();
  std::string others = "partial";  // since its rows may have been of any source
  SECTION("in Settle") {
    rig.calls.on_settle = [&](const Edge&, Settlement&) { fail(); };
    others = "complete";
  }
  SECTION("in HandOver") { rig.calls.on_hand_over = fail; }
  SECTION("in Poll") {
    rig.calls.on_poll = fail;
    REQUIRE_OK(rig.controller.PollAndWait(Ample()));
  }
  const Trace trace = rig.Close(window);
  CHECK(CallsState(trace) == "partial");
  CHECK_THAT(CoverageOf(trace).Of(Source::kApiCalls).reason, HasSubstring("out of order"));
  CHECK(AllocationsState(trace) == others);
}

TEST_CASE("WindowController: a window that cannot open leaves nothing on", "[concurrency]") {
  Rig rig;
  const auto healthy = rig.allocations.on_enable;
  Deadline deadline = Ample();
  StatusCode code = StatusCode::kBusy;
  SECTION("a producer fails") {
    rig.allocations.on_enable = [](const Settings&, Claim&) {
      return Status(StatusCode::kBusy, "Taken.");
    };
  }
  SECTION("a producer throws") {
    rig.allocations.on_enable = [](const Settings&, Claim&) -> Status { throw std::bad_alloc(); };
    code = StatusCode::kResourceExhausted;
  }
  SECTION("a producer succeeds too late") {
    rig.allocations.on_enable = [&](const Settings&, Claim&) {
      rig.release.WaitUntil(Ample());
      return Status();
    };
    deadline = After(50ms);
    code = StatusCode::kDeadlineExceeded;
  }
  CHECK(rig.controller.Open(Rig::NewWindow(), deadline).code() == code);
  rig.release.Open();
  rig.CatchUp();
  CHECK_FALSE(rig.calls.enabled);
  CHECK_FALSE(rig.allocations.enabled);
  CHECK_FALSE(rig.controller.AnyWindowLive());

  rig.allocations.on_enable = healthy;
  CHECK(AllocationsState(rig.Close(rig.Open())) == "complete");
}

TEST_CASE("WindowController: a producer that hangs leaves doubt and what was gathered",
          "[concurrency]") {
  Rig rig;
  rig.allocations.on_settle = [&](const Edge&, Settlement&) { rig.release.WaitUntil(Ample()); };
  const WindowPtr window = rig.Open();
  rig.calls.GatherCall();
  const Trace trace = rig.Close(window, After(0ms));
  CHECK(trace.status().code() == StatusCode::kDeadlineExceeded);
  CHECK(AllocationsState(trace) == "partial");
  CHECK(HasCalls(trace, 0) == "failed");
  CHECK(HasCalls(trace, 1) == "inconclusive");
}

TEST_CASE("WindowController: a pending producer is asked again, up to a last call",
          "[concurrency]") {
  Rig rig;
  int rounds = 0;
  bool had_last_call = false;
  const int rounds_needed = GENERATE(3, INT32_MAX);
  CAPTURE(rounds_needed);
  rig.calls.on_settle = [&](const Edge& edge, Settlement& settlement) {
    had_last_call = edge.last_call;
    if (++rounds == rounds_needed) return;
    settlement = {0, {{Bit(Source::kApiCalls), CoverageState::kPartial, "Not yet."}}};
    settlement.pending = true;
  };
  const bool in_time = rounds_needed == 3;
  const Trace trace = rig.Close(rig.Open(), in_time ? Ample() : After(30ms));
  rig.CatchUp();
  CHECK(had_last_call == !in_time);
  CHECK(CallsState(trace) == (in_time ? "complete" : "partial"));
  CHECK(AllocationsState(trace) == "complete");
}

TEST_CASE("WindowController: overlapping windows share the producers", "[concurrency]") {
  Rig rig;
  bool alone = false;
  rig.calls.on_settle = [&](const Edge& edge, Settlement&) { alone = edge.alone; };
  const WindowPtr first = rig.Open();
  rig.calls.GatherCall();
  const WindowPtr second = rig.Open();
  rig.calls.GatherCall();
  rig.calls.GatherCall();

  CHECK(HasCalls(rig.Close(first), 3) == "passed");
  CHECK_FALSE(alone);
  rig.CatchUp();
  CHECK(rig.calls.enabled);

  rig.calls.GatherCall();
  rig.calls.GatherCall();
  CHECK(HasCalls(rig.Close(second), 4) == "passed");
  CHECK(alone);
  rig.CatchUp();
  CHECK_FALSE(rig.calls.enabled);
}

TEST_CASE("WindowController: the first window's choice holds, and the next is told why",
          "[concurrency]") {
  Rig rig;
  rig.calls.on_enable = [](const Settings& settings, Claim& claim) {
    if (settings.choice.api == ApiTracing::kOff)
      claim = {0, {{kCallSources, CoverageState::kOff, "Not asked for."}}};
    return Status();
  };
  const auto reason = [&](const WindowPtr& window) {
    return CoverageOf(rig.Close(window)).Of(Source::kApiCalls).reason;
  };
  Settings without_calls;
  without_calls.choice.api = ApiTracing::kOff;
  const WindowPtr outer = rig.Open(without_calls);
  CHECK_THAT(reason(rig.Open()), HasSubstring("open already"));
  CHECK_THAT(reason(outer), HasSubstring("Not asked for."));
  CHECK(CallsState(rig.Close(rig.Open())) == "complete");
}

TEST_CASE("WindowController: what a Snapshot confirms does not count at the end", "[concurrency]") {
  Rig rig;
  const WindowPtr window = rig.Open();
  rig.calls.GatherCall();
  const Trace snapshot = rig.controller.Snapshot(window, Ample());
  CHECK(rig.PhaseOf(window) == Window::Phase::kOpen);

  rig.calls.GatherCall();
  rig.calls.on_settle = [](const Edge&, Settlement& settlement) { settlement = {}; };
  const Trace trace = rig.Close(window);
  CHECK(HasCalls(snapshot, 1) == "passed");
  CHECK(HasCalls(trace, 1) == "failed");
  CHECK(CallsState(trace) == "partial");
}

TEST_CASE("WindowController: records over the memory cap are counted as lost", "[concurrency]") {
  Rig rig;
  Settings tiny;
  tiny.memory_cap = 1;
  const WindowPtr roomy = rig.Open();
  const WindowPtr cramped = rig.Open(tiny);
  rig.calls.GatherCall();
  rig.calls.GatherCall();
  const SourceCoverage calls = CoverageOf(rig.Close(cramped)).Of(Source::kApiCalls);
  CHECK(calls.lost.value_or(0) == 2);
  CHECK_THAT(calls.remedy, HasSubstring("GPUPROF_MEMORY_CAP"));
  CHECK(HasCalls(rig.Close(roomy), 2) == "passed");
}

}  // namespace
}  // namespace gpuprof::impl
