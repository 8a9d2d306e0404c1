// Each kind of finding fires on its problem, and not on what only looks like it.

#include <functional>
#include <set>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::int64_t kOneUs = 1000;

std::string KindsFoundIn(const Trace& trace, const Filter& filter = {}) {
  const std::vector<std::string> column = ColumnOf(MustTabulate(trace, "findings", filter), "Kind");
  std::string kinds;
  for (const std::string& kind : std::set<std::string>(column.begin(), column.end()))
    kinds += (kinds.empty() ? "" : " ") + kind;
  return kinds;
}

Trace RealProgram(const std::string& name) {
  return MustLoad(GPUPROF_TEST_DATA "/" + name + ".gpuprof");
}

// A trace that is written from its start on, by a host that waits for each piece of work.
class Script : public Synthetic {
 public:
  std::int64_t now = kOneUs;

  Entry& Compute(std::int64_t ns, const std::string& name = "work", std::uint32_t blocks = 1024) {
    Entry& kernel = Kernel(name, now, now + 20, now + 20 + ns);
    kernel.shape.grid_x = blocks;
    now += ns + 20;
    return kernel;
  }
  // At 10 bytes a nanosecond.
  void UploadPageable(std::int64_t bytes, const std::string& call = "cudaMemcpy_v3020") {
    Copy(1, static_cast<std::uint64_t>(bytes), now, now, now + bytes / 10, call)
        .shape.source_memory = 1;
    EndCallAfter(bytes / 10);
  }
  void Malloc(std::uint64_t address, std::int64_t ns = 100 * kOneUs) {
    Allocate(address << 24, 1 << 20, now).shape.target_memory = 3;
    entries[entries.size() - 2].name = "cudaMalloc_v3020";
    EndCallAfter(ns);
  }
  void Release(std::uint64_t address, std::int64_t ns = 100 * kOneUs) {
    Free(address << 24, now).shape.target_memory = 3;
    EndCallAfter(ns);
  }
  // Gives the last record's call a stack of one frame.
  void CalledFrom(std::uint64_t address) {
    Entry frame{impl::Kind::kCallSite, {}, entries.back().row, ""};
    frame.row.address = address;
    frame.row.value = 0;
    entries.push_back(frame);
  }
  void Loop(const std::string& range, std::uint64_t rounds,
            const std::function<void(std::uint64_t)>& body) {
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      const std::int64_t start = now++;
      body(round);
      if (!range.empty()) Range(range, start, now);
      ++now;
    }
  }
  [[nodiscard]] std::string Kinds(const Filter& filter = {}) const {
    return KindsFoundIn(Build(), filter);
  }
  [[nodiscard]] Finding First() const { return Summary(Build()).findings.at(0); }

 private:
  void EndCallAfter(std::int64_t ns) {
    now += ns;
    entries[entries.size() - 2].row.end = kOrigin + now;
  }
};

TEST_CASE("real programs have the findings that their sources call for") {
  const auto [name, kinds, range] = GENERATE(table<std::string, std::string, std::string>({
      {"programs/babel", "", ""},
      {"programs/gpt2_1", "", ""},
      {"programs/resnet_steady", "launch_bound", "step"},
      {"v1/ddp_nccl", "launch_bound",
       "step"},  // NCCL probes for kernels, and PyTorch caches memory
      {"programs/radix_sort", "allocation_in_loop pageable_async_copy", ""},
      {"programs/pool_trimmed", "allocation_in_loop", "step"},
      {"programs/pool_warm", "", ""},
      {"programs/pipe_serial", "serial_copies", "step"},
      {"programs/pipe_overlap", "", ""},
      {"programs/advice_none", "um_ping_pong", "step"},
      {"memory/advice_readmostly", "um_ping_pong", "step"},
      {"programs/advice_prefetch", "", ""},
      {"memory/um_flag", "um_ping_pong um_thrashing", "step"},
      {"programs/bad_launch", "failed_calls", "step"},
      {"programs/leak", "allocation_in_loop leak", "step"},
  }));
  CAPTURE(name);
  const Trace trace = RealProgram(name);
  CHECK(KindsFoundIn(trace) == kinds);
  for (const std::string& found : ColumnOf(MustTabulate(trace, "findings"), "Range"))
    CHECK(found == range);
}

TEST_CASE("the estimate of a saving is near what the fixed program saved") {
  const auto [bad, good] = GENERATE(
      table<std::string, std::string>({{"programs/pipe_serial", "programs/pipe_overlap"},
                                       {"programs/advice_none", "programs/advice_prefetch"},
                                       {"memory/advice_readmostly", "programs/advice_prefetch"}}));
  const auto steps_ns = [](const std::string& name) {
    return std::stod(
        ColumnOf(MustTabulate(RealProgram(name), "nvtx_sum"), "Total Time (ns)").at(0));
  };
  const double ratio =
      Summary(RealProgram(bad)).findings.at(0).saving_ns / (steps_ns(bad) - steps_ns(good));
  CAPTURE(bad, ratio);
  CHECK((ratio > 0.7 && ratio < 1.1));
}

TEST_CASE("a filter that hides the loop's kernels makes no finding of set-up") {
  Script t;
  t.UploadPageable(64 << 20, "cudaMemcpyAsync_v3020");
  t.Compute(kOneUs, "prepare");
  t.Loop("step", 10, [&](std::uint64_t) { t.Compute(1000 * kOneUs); });
  CHECK(t.Kinds().empty());
  CHECK(t.Kinds(Filter().Kernel("prepare")).empty());
}

TEST_CASE("memory that a kernel writes is not advised to be read-mostly") {
  CHECK_LACKS(Summary(RealProgram("programs/advice_none")), "ReadMostly");
  CHECK_HAS(Summary(RealProgram("memory/advice_readmostly")).findings.at(0).fix,
            "Take away the read-mostly advice");
}

TEST_CASE(
    "pages that reach the host again and again are read-mostly, but many pages once are not") {
  const bool same_pages = GENERATE(true, false);
  Synthetic t;
  t.Um(impl::kUmToDevice, 1 << 20, 1 << 16, 100, 200);
  for (std::int64_t i = 1; i <= 8; ++i) {
    const auto block = static_cast<std::uint64_t>(same_pages ? 0 : i);
    t.Um(impl::kUmToHost, (1 << 20) + (block << 16), 1 << 16, 1000 * i, 1000 * i + 100);
  }
  CHECK(KindsFoundIn(t.Build()) == (same_pages ? "um_ping_pong" : ""));
}

TEST_CASE("a loop that allocates has its range, its line and the idle time in those calls") {
  Script t;
  t.process.symbols = {{0x221, "Step", "/src/app.cu", 12}};
  t.Loop("step", 6, [&](std::uint64_t) {
    t.Malloc(1);
    t.CalledFrom(0x222);
    t.Compute(kMs);
    // cudaFree is called at once, and waits for the kernel.
    t.now -= kMs - 100;
    t.Release(1, kMs - 100 + 50 * kOneUs);
  });
  REQUIRE(t.Kinds() == "allocation_in_loop");
  CHECK(t.First().saving_ns == 5 * 150 * kOneUs);
  CHECK(t.First().range == "step");
  CHECK(t.First().location == "Step (app.cu:12)");
  CHECK(t.Kinds(Filter().Between(0ms, 2ms)).empty());
}

TEST_CASE("buffers that are replaced once, or at no cost to speak of, are no finding") {
  Script t;
  SECTION("once") {
    t.Loop("", 8, [&](std::uint64_t i) { t.Malloc(i); });
    t.Loop("", 8, [&](std::uint64_t i) { t.Release(i); });
    t.Loop("", 8, [&](std::uint64_t i) { t.Malloc(i); });
  }
  SECTION("at no cost") {
    t.Loop("step", 8, [&](std::uint64_t) {
      t.Malloc(1);
      t.Compute(100 * kMs);
      t.Release(1);
    });
  }
  CHECK(t.Kinds().empty());
}

TEST_CASE("what set-up does is no finding, unless a filter picks it") {
  Script t;
  t.Loop("setup", 1, [&](std::uint64_t) {
    t.Loop("", 5, [&](std::uint64_t) {
      t.Malloc(1);
      t.UploadPageable(8 << 20);
      t.Compute(10 * kOneUs, "convert");
      t.Release(1);
    });
  });
  t.Loop("step", 20, [&](std::uint64_t) { t.Compute(kMs / 2); });
  CHECK(t.Kinds().empty());
  CHECK(t.Kinds(Filter().In("setup")) == "allocation_in_loop pageable_copy");
}

TEST_CASE("blocking copies of pageable memory are a finding if they recur") {
  Script t;
  t.Loop("step", 10, [&](std::uint64_t) {
    t.UploadPageable(10000000);
    t.Compute(10 * kOneUs);
  });
  REQUIRE(t.Kinds() == "pageable_copy");
  CHECK(t.First().cost_ns == 10 * kMs);
  CHECK(t.First().saving_ns == 8 * kMs);  // pinned, they go five times as fast

  Script once;
  const std::string call = GENERATE("cudaMemcpy_v3020", "cudaMemcpyAsync_v3020");
  once.Loop("", 10, [&](std::uint64_t) { once.Compute(10 * kOneUs); });
  once.Loop("", 10, [&](std::uint64_t) { once.UploadPageable(10000000, call); });
  CHECK(once.Kinds().empty());
}

TEST_CASE("without kernels, pageable copies are a finding unless each fills a buffer of its own") {
  const std::uint64_t buffers = GENERATE(1U, 10U);
  Script t;
  t.Loop("", buffers, [&](std::uint64_t buffer) { t.Malloc(buffer); });
  t.Loop("", 10, [&](std::uint64_t) { t.UploadPageable(10000000); });
  CHECK(t.Kinds() == (buffers == 1 ? "pageable_copy" : ""));
}

TEST_CASE("a long upload before a loop does not hide what the loop does") {
  Script t;
  t.UploadPageable(1000000000);
  t.Loop("", 200, [&](std::uint64_t) {
    t.Compute(2 * kOneUs);
    t.now += 20 * kOneUs;
  });
  CHECK(t.Kinds() == "launch_bound");
}

Script StepsOfOneKernel(const std::string& name, std::uint32_t blocks, std::int64_t ns) {
  Script t;
  t.Loop("step", 5, [&](std::uint64_t) { t.Compute(ns, name, blocks); });
  return t;
}

TEST_CASE("a small grid is a finding if the kernel is long, not narrow on purpose, and alone") {
  const Script narrow = StepsOfOneKernel("narrow", 33, kMs);
  REQUIRE(narrow.Kinds() == "small_grid");
  CHECK(narrow.First().saving_ns == 5 * kMs * 0.75);
  CHECK_HAS(narrow.First().evidence, "33 blocks for 132 SMs");

  CHECK(StepsOfOneKernel("wide", 96, kMs).Kinds().empty());
  CHECK(StepsOfOneKernel("brief", 1, 5 * kOneUs).Kinds().empty());
  CHECK(StepsOfOneKernel("ncclDevKernel_AllReduce", 2, kMs).Kinds().empty());
  Script together;
  for (std::uint32_t stream = 1; stream <= 8; ++stream)
    together.Kernel("narrow", 20 * stream, 1000 * stream, kMs).shape.stream = stream;
  CHECK(together.Kinds().empty());
}

// Of 40 rounds, the first `growing` allocate.
Script GrowingLoop(std::uint64_t growing, std::uint64_t caller) {
  Script t;
  t.process.modules = {{"/lib/libc10_cuda.so", "", 0, 0x1000, 0x2000}};
  t.Loop("", 40, [&](std::uint64_t round) {
    if (round <= growing) {
      t.Malloc(round, 10);
      t.CalledFrom(caller);
    }
    t.Compute(kMs);
  });
  return t;
}

TEST_CASE("unfreed memory is a leak only if it keeps growing, outside a framework's pool") {
  constexpr std::uint64_t kProgram = 0x222, kPyTorch = 0x1222;
  REQUIRE(GrowingLoop(40, kProgram).Kinds() == "leak");
  CHECK_HAS(GrowingLoop(40, kProgram).First().evidence, "40 allocations of 40 MiB in all");
  CHECK(GrowingLoop(8, kProgram).Kinds().empty());
  CHECK(GrowingLoop(40, kPyTorch).Kinds().empty());
  Script once;
  once.Loop("", 40, [&](std::uint64_t buffer) { once.Malloc(buffer); });
  CHECK(once.Kinds().empty());
}

TEST_CASE("without allocations, the table says that it cannot tell of leaks") {
  Script t = GrowingLoop(0, 0);
  CHECK_LACKS(MustTabulate(t.Build(), "findings"), "leak");
  t.window.sources &= ~impl::Bit(Source::kAllocations);
  CHECK_HAS(MustTabulate(t.Build(), "findings"), "these kinds: allocation_in_loop, leak.");
}

TEST_CASE("a poll or a probe is no failure, and a fatal error is one finding") {
  Script t;
  t.Call("cudaEventQuery_v3020", 100).shape.result = 600;
  t.Call("cudaFuncGetAttributes_v3020", 200).shape.result = 209;
  CHECK(t.Kinds().empty());
  t.Call("cudaDeviceSynchronize_v3020", 300).shape.result = 700;
  t.Call("cudaFree_v3020", 400).shape.result = 700;
  REQUIRE(Summary(t.Build()).findings.size() == 1);
  CHECK_HAS(t.First().evidence,
            "2 calls failed with cudaErrorIllegalAddress, first cudaDeviceSynchronize");
}

TEST_CASE("a host that does work of its own between launches is not launch-bound") {
  const std::int64_t pause = GENERATE(20, 300);
  Script t;
  t.Loop("", 200, [&](std::uint64_t) {
    t.Compute(2 * kOneUs);
    t.now += pause * kOneUs;
  });
  CHECK(t.Kinds() == (pause == 20 ? "launch_bound" : ""));
}

}  // namespace
}  // namespace gpuprof::testing
