// Each program here is laid out by hand, so its times follow from its source.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/frame_writer.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::int64_t kMicro = 1000;
constexpr std::int64_t kLoopBegin = 300 * kMs;

// After 300 ms of set-up, `step` adds the work of each of 20 periods.
Synthetic LoopOf(std::int64_t period, const std::function<void(Synthetic&, std::int64_t)>& step) {
  Synthetic t;
  t.Call("cudaSetDevice_v3020", 10).row.end += 100 * kMs;
  for (std::int64_t i = 0; i < 20; ++i) step(t, kLoopBegin + i * period);
  t.window.end_ns = Synthetic::kOrigin + kLoopBegin + 20 * period;
  return t;
}

Synthetic KernelLoop(std::int64_t period, std::int64_t kernel_ns) {
  return LoopOf(period, [&](Synthetic& t, std::int64_t at) {
    t.Range("step", at, at + period);
    t.Kernel("work", at + 10, at + 100, at + 100 + kernel_ns);
  });
}

std::string SteadyCell(const Synthetic& t, const std::string& header, const Filter& filter = {}) {
  return At(MustTabulate(t.Build(), "overview", filter), "steady state", header);
}

std::string OverviewText(const Trace& trace, const Filter& filter = {}) {
  return Render(MustTabulate(trace, "overview", filter), {Format::kColumn, {}, 0});
}

TEST_CASE("the overview names each of the six limits") {
  CHECK(SteadyCell(KernelLoop(kMs, 900 * kMicro), "Limit") == "kernels");
  CHECK(SteadyCell(KernelLoop(10 * kMicro, 2 * kMicro), "Limit") == "launches");
  CHECK(SteadyCell(KernelLoop(10 * kMs, kMs), "Limit") == "host code");

  const Synthetic waits = LoopOf(40 * kMicro, [](Synthetic& t, std::int64_t at) {
    t.Kernel("work", at, at + 100, at + 10 * kMicro);
    t.Call("cudaStreamSynchronize_v3020", at + 200).row.end += 15 * kMicro;
  });
  CHECK(SteadyCell(waits, "Limit") == "waits");
  CHECK_HAS(OverviewText(waits.Build()), "19 times while the host waited in cudaStreamSynchronize");

  // The kernels hide behind the copies.
  const Synthetic copies = LoopOf(kMs, [](Synthetic& t, std::int64_t at) {
    t.Copy(1, 20000000, at - 100, at, at + kMs);
    t.Kernel("work", at, at + 100, at + 700 * kMicro).shape.stream = 8;
  });
  CHECK(SteadyCell(copies, "Copies (%)") == "100.0");
  CHECK_HAS(OverviewText(copies.Build()), "20 host-to-device copies (381 MiB) at 20.0 GB/s");

  const auto paging = [](std::uint32_t type, std::uint32_t cause) {
    return LoopOf(kMs, [=](Synthetic& t, std::int64_t at) {
      t.Kernel("work", at - 100, at, at + kMs);
      t.Um(type, 0x10000, 4096, at, at + 800 * kMicro, cause);
    });
  };
  CHECK(SteadyCell(paging(impl::kUmGpuFault, 1), "Migrations (%)") == "80.0");
  CHECK(SteadyCell(paging(impl::kUmGpuFault, 1), "Limit") == "migrations");
  CHECK(SteadyCell(paging(impl::kUmToDevice, impl::kByUser), "Limit") == "kernels");
}

TEST_CASE("set-up, warm-up and outliers are told from a typical instance") {
  Synthetic t;
  std::int64_t at = 100 * kMs;
  for (const std::int64_t ms : {80, 10, 11, 10, 9, 40, 10, 10, 10, 10}) {
    t.Range("step", at, at + ms * kMs);
    t.Kernel("work", at + 10, at + 20, at + 20 + 8 * kMs);
    at += ms * kMs;
  }
  t.window.end_ns = Synthetic::kOrigin + at + 50 * kMs;
  const std::string text = OverviewText(t.Build());
  CHECK_HAS(text, "350 ms (180 ms of set-up, 120 ms of steady state, 50 ms afterwards).");
  CHECK_HAS(text, "60% of the steady state, and 23% of the whole run.");
  CHECK_HAS(text,
            "\"step\", 10 times: typically 10 ms (1 kernel, GPU busy 8 ms), spread 9 ms to 11 ms. "
            "Outliers: warm-up #1 (80 ms); then #6 (40 ms).");
  CHECK_HAS(OverviewText(t.Build(), Filter().In("step").Skip(6)), "40 ms within the filter");
  CHECK_HAS(OverviewText(t.Build(), Filter().In("step").Skip(6)), "80% of the selected time");
}

TEST_CASE("without ranges, set-up ends with the last long pause before something new") {
  Synthetic t;
  t.Copy(1, 1 << 20, kMs, 2 * kMs, 3 * kMs);
  t.Kernel("init", 50 * kMs, 50 * kMs + 20, 51 * kMs);
  for (std::int64_t at = 200 * kMs; at < 300 * kMs; at += kMs)
    t.Kernel("work", at - 20, at, at + kMs);
  t.Copy(2, 1 << 20, 400 * kMs, 401 * kMs, 402 * kMs);
  t.window.end_ns = Synthetic::kOrigin + 410 * kMs;
  CHECK_HAS(OverviewText(t.Build()),
            "(200 ms of set-up, 100 ms of steady state, 110 ms afterwards)");

  SECTION("but one long kernel is no set-up") {
    t.Kernel("solve", 60 * kMs, 60 * kMs + 20, 190 * kMs);
    CHECK_HAS(OverviewText(t.Build()), "solve takes the most");
  }
}

TEST_CASE("a range that only queues work takes as long as its work") {
  Synthetic t;
  for (std::int64_t i = 0; i < 10; ++i) {
    t.Range("step", 100 * i, 100 * i + 50);
    t.Kernel("work", 100 * i + 10, (i + 1) * kMs, (i + 2) * kMs);
  }
  CHECK_HAS(OverviewText(t.Build()), "typically 1 ms");
  CHECK(SteadyCell(t, "Limit") == "kernels");
}

TEST_CASE("the overview claims nothing from missing data") {
  const auto losing = [](Synthetic t, Source source) {
    t.window.Add({impl::Bit(source), CoverageState::kPartial, "Some were lost."});
    return t;
  };
  const Synthetic idle = KernelLoop(10 * kMs, kMs);
  CHECK(SteadyCell(losing(idle, Source::kKernels), "Limit").empty());
  CHECK(SteadyCell(losing(idle, Source::kKernels), "Host Code (%)").empty());
  CHECK_HAS(OverviewText(losing(idle, Source::kKernels).Build()), "at least 10%");
  CHECK_HAS(OverviewText(losing(idle, Source::kKernels).Build()), "unknown, since GPU work may be");
  CHECK(SteadyCell(losing(idle, Source::kApiCalls), "Limit").empty());
  CHECK(SteadyCell(losing(idle, Source::kUmHostToDevice), "Migrations (%)").empty());
  // More kernels would only add to what already has most of the time.
  CHECK(SteadyCell(losing(KernelLoop(kMs, 900 * kMicro), Source::kKernels), "Limit") == "kernels");
}

TEST_CASE("with work missing, no busy share is an upper bound") {
  const auto lossy = [](std::int64_t kernel_ns) {
    Synthetic t = KernelLoop(10 * kMs, kernel_ns);
    t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial, "Some were lost."});
    return OverviewText(t.Build());
  };
  CHECK_HAS(lossy(kMs), "and at least 4.0% of the whole run");
  CHECK_HAS(lossy(kMicro), "an unknown part of the steady state, and an unknown part of the whole");
}

TEST_CASE("a share of the whole run counts its short set-up too") {
  Synthetic t;
  t.Kernel("work", 10, 8 * kMs, 1000 * kMs);
  t.window.end_ns = Synthetic::kOrigin + 1000 * kMs;
  CHECK_HAS(OverviewText(t.Build()), "GPU busy    99.2% of the whole run");
}

TEST_CASE("an idle GPU without a finding is not called well") {
  const auto text_of = [](const std::string& program) {
    return OverviewText(MustLoad(GPUPROF_TEST_DATA "/programs/" + program + ".gpuprof"));
  };
  CHECK_HAS(text_of("gpt2_1"), "Nothing stands out.");
  CHECK_HAS(text_of("host_func"), "No finding explains the idle GPU.");
}

// PyTorch launches the backward pass from a thread that has no range.
TEST_CASE("work that a filter cannot place is not taken for none") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/programs/resnet_steady.gpuprof");
  const Filter backward = Filter().In("backward");
  CHECK_HAS(OverviewText(trace, backward), "No finding, but the filter left out work");
  const Table findings = MustTabulate(trace, "findings", backward);
  CHECK_LACKS(findings, "Nothing stands out");
  CHECK_HAS(findings, "--during");
  CHECK_HAS(OverviewText(trace, Filter().During("backward")), "launch_bound");
}

TEST_CASE("the overview has each device and rank") {
  Synthetic two = KernelLoop(kMs, 900 * kMicro);
  two.Kernel("aside", kLoopBegin + 50, kLoopBegin + kMs, kLoopBegin + 3 * kMs).shape.device = 1;
  CHECK_HAS(OverviewText(two.Build()), "GPU 0 90%, GPU 1 10%.");
  CHECK(SteadyCell(two, "GPU Busy (%)", Filter().OnDevice(1)) == "10.0");

  const Scratch scratch;
  const auto together = [](const std::vector<Synthetic>& parts) {
    std::vector<std::string> paths;
    for (const Synthetic& part : parts) {
      paths.push_back(std::to_string(paths.size()) + ".gpuprof");
      REQUIRE_OK(part.Build().Save(paths.back()));
    }
    return *Load(paths);
  };
  std::vector<Synthetic> ranks = {KernelLoop(kMs, 900 * kMicro), KernelLoop(kMs, 900 * kMicro),
                                  KernelLoop(kMs, 100 * kMicro)};
  for (std::uint32_t rank = 0; rank < 3; ++rank) {
    ranks[rank].process.rank = rank;
    ranks[rank].process.ranks = 3;
    ranks[rank].process.pid += rank;
  }
  const std::string job = OverviewText(together(ranks));
  CHECK_HAS(job, "63% of the steady state");
  CHECK_HAS(job, "Busy from 10% (rank 2) to 90% (rank 1). Limited otherwise: rank 2 by host code.");
}

TEST_CASE("the time between windows is no part of the run") {
  Synthetic t;
  t.Kernel("work", 10, kMs, 10 * kMs);
  t.Kernel("work", 500 * kMs + 10, 501 * kMs, 510 * kMs);
  std::vector<impl::Segment> segments;
  impl::FrameWriter frames;
  impl::ChunkBuilder chunks([&](const impl::EncodedChunk& chunk) {
    segments.push_back(impl::Segment::InMemory(frames.Write({1, 1}, chunk)));
  });
  for (Synthetic::Entry entry : t.entries) {
    entry.shape.name = chunks.Name(entry.name);
    chunks.Add(entry.kind, entry.shape, entry.row);
  }
  chunks.Cut();
  t.window.closed = true;
  for (const std::int64_t begin : {std::int64_t{0}, 500 * kMs}) {
    t.window.begin_ns = Synthetic::kOrigin + begin;
    t.window.end_ns = t.window.begin_ns + 10 * kMs;
    ++t.window.id;
    segments.push_back(impl::Segment::InMemory(frames.Write({1, 1 + t.window.id}, t.window)));
  }
  const std::string text = OverviewText(impl::Storage::MakeTrace(std::move(segments)));
  CHECK_HAS(text, "20 ms in 2 windows");
  CHECK_HAS(text, "90% of the whole run");
}

// llm.c and BabelStream keep the GPU busy by design, and the others were written to have their
// limit.
TEST_CASE("the limits of real programs") {
  const auto [program, limit] =
      GENERATE(table<std::string, std::string>({{"programs/gpt2_1", "kernels"},
                                                {"programs/babel", "kernels"},
                                                {"programs/pipe_serial", "copies"},
                                                {"programs/pipe_overlap", "copies"},
                                                {"programs/radix_sort", "copies"},
                                                {"programs/advice_none", "migrations"},
                                                {"memory/um_flag", "migrations"},
                                                {"programs/resnet_steady", "launches"},
                                                {"programs/pool_trimmed", "host code"}}));
  CAPTURE(program);
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/" + program + ".gpuprof");
  CHECK(At(MustTabulate(trace, "overview"), "steady state", "Limit") == limit);
}

}  // namespace
}  // namespace gpuprof::testing
