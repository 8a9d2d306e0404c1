#include "lib/report/idle_time.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// A line for each gap, the longest first.
std::string GapsIn(const Trace& trace, const std::vector<std::string>& columns) {
  const Table table = MustTabulate(trace, "gpu_gaps");
  std::string text;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    for (const std::string& column : columns) text += ColumnOf(table, column)[row] + ",";
    text.back() = '\n';
  }
  return text;
}

std::string CausesIn(const Synthetic& trace) { return GapsIn(trace.Build(), {"Queue", "Cause"}); }

TEST_CASE("idle gaps say what the host was doing") {
  Synthetic t;
  t.Kernel("a", 0, 100, 200);
  t.Range("load", 150, 5000);
  t.Call("cudaMalloc_v3020", 300).row.end += 3990;
  t.Kernel("b", 5100, 5200, 5300);
  t.Kernel("c", 6000, 6300, 6400);
  CHECK(GapsIn(t.Build(), {"Duration (ns)", "Start (ns)", "Host Was In", "For (ns)", "Range",
                           "Next Work", "Queued For (ns)", "Cause"}) ==
        "5000,200,cudaMalloc,4000,load,b,90,CUDA calls\n"
        "1000,5300,its own code,990,,c,290,host code\n");
}

TEST_CASE("in an idle gap, time that threads or nested calls share counts once") {
  Synthetic t;
  t.Kernel("a", 0, 100, 1000);
  for (const std::uint32_t thread : {1U, 2U, 3U})
    t.Call("cudaMalloc_v3020", 1000 + 100 * thread, thread).row.end += 590;
  t.Kernel("b", 50, 2000, 3000);
  t.Call("cudaFree_v3020", 3000).row.end += 390;
  t.Call("cuMemFree_v2", 3010).row.end += 370;
  t.Kernel("c", 70, 3900, 4000);
  CHECK(GapsIn(t.Build(), {"Host Was In", "For (ns)"}) == "cudaMalloc,800\nits own code,500\n");
}

TEST_CASE("queued work names what was put on the stream before it") {
  const auto [call, cause] = GENERATE(table<std::string, std::string>(
      {{"cudaLaunchHostFunc_v10000", "host function (cudaLaunchHostFunc)"},
       {"cuStreamAddCallback_ptsz", "host function (cuStreamAddCallback)"},
       {"cudaMemPrefetchAsync_v12020", "prefetch (cudaMemPrefetchAsync)"},
       {"cudaStreamWaitEvent_v3020", "stream wait (cudaStreamWaitEvent)"},
       {"cudaEventRecord_v3020", "other process or driver"}}));
  Synthetic t;
  t.Kernel("a", 0, 100, 1000);
  t.Call(call, 20);
  t.Kernel("b", 40, 10 * kMs, 11 * kMs);
  t.Kernel("c", 60, 12 * kMs, 13 * kMs);
  CHECK(CausesIn(t) ==
        "queued and waiting," + cause + "\nqueued and waiting,other process or driver\n");
}

TEST_CASE("a download that blocks behind a host function was queued") {
  Synthetic t;
  t.Kernel("a", 0, 100, 1000);
  t.Call("cudaLaunchHostFunc_v10000", 20);
  t.Copy(2, 4, 2000, 10 * kMs, 10 * kMs + 100, "cudaMemcpy_v3020");
  t.entries[t.entries.size() - 2].row.end += 11 * kMs;
  CHECK(CausesIn(t) == "queued and waiting,host function (cudaLaunchHostFunc)\n");
}

TEST_CASE("a slow launch is lazy loading only if it is the kernel's first") {
  Synthetic t;
  t.Kernel("a", 0, 100, 1000);
  for (const std::int64_t at : {kMs, 5 * kMs}) {
    t.Kernel("b", at, at + 3 * kMs, at + 3 * kMs + 100);
    t.entries[t.entries.size() - 2].row.end += 3 * kMs;
  }
  CHECK(CausesIn(t) == "nothing was queued,CUDA calls\nnothing was queued,lazy loading\n");
}

TEST_CASE("a gap names the OS call of the thread that ends it, and that thread's line") {
  Synthetic t;
  t.process.symbols = {{0x221, "Step", "/src/app.cu", 12}};
  t.Kernel("a", 0, 100, 1000);
  t.Call("read", 2000).kind = impl::Kind::kOsCall;
  t.entries.back().row.end += 6 * kMs - 10;
  t.Call("poll", 0, 2).kind = impl::Kind::kOsCall;
  t.entries.back().row.end += 20 * kMs;
  Synthetic::Entry frame = t.Kernel("b", 10 * kMs, 10 * kMs + 100, 11 * kMs);
  frame = {impl::Kind::kCallSite, {}, frame.row, ""};
  frame.row.address = 0x222;
  t.entries.push_back(frame);
  CHECK(GapsIn(t.Build(), {"Cause", "OS Call", "OS Call For (ns)", "Location"}) ==
        "OS calls,read,6000000,Step (app.cu:12)\n");
}

TEST_CASE("a gap whose next work lacks its call has no cause") {
  Synthetic t;
  t.Kernel("a", 0, 100, 1000);
  t.Kernel("b", 40, kMs, 2 * kMs);
  t.LoseCall();
  CHECK(CausesIn(t) == ",\n");
}

TEST_CASE("real gaps name a host function, and lazy loading") {
  const auto longest = [](const std::string& name) {
    const Trace trace = MustLoad(GPUPROF_TEST_DATA "/programs/" + name + ".gpuprof");
    return ColumnOf(MustTabulate(trace, "gpu_gaps"), "Cause").at(0);
  };
  CHECK(longest("host_func") == "host function (cudaLaunchHostFunc)");
  CHECK(longest("gpt2_1") == "lazy loading");  // cuBLAS loads its kernels in the first step
}

TEST_CASE("slow launches show through work that was held up, until the host waits") {
  constexpr std::int64_t kMicro = 1000;
  Synthetic t;
  t.Kernel("k", 0, 10, kMicro);
  // Launched 20 us apart, and run back to back once another process has had the GPU for 1 ms.
  for (std::int64_t i = 0; i < 5; ++i)
    t.Kernel("k", kMicro - 10 + i * 20 * kMicro, (1001 + i) * kMicro, (1002 + i) * kMicro);
  t.Call("cudaDeviceSynchronize_v3020", 100 * kMicro).row.end += 910 * kMicro;
  t.Kernel("k", 1015 * kMicro, 1016 * kMicro, 1017 * kMicro);
  t.Kernel("k", 3016 * kMicro, 3017 * kMicro, 3018 * kMicro);
  const Result<impl::Selection> all = impl::Selection::Make(t.Build(), Filter());
  std::vector<std::int64_t> host_us;
  impl::ForEachIdleGap(*all, all->model().processes[0], [&](const impl::IdleGap& gap) {
    host_us.push_back(gap.host_ns() / kMicro);
  });
  CHECK(host_us == std::vector<std::int64_t>{0, 0, 19, 19, 19, 19, 10, 2000});
}

}  // namespace
}  // namespace gpuprof::testing
