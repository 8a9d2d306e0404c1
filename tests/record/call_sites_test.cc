// The stand-in's library is the driver and the runtime at once, so these tests call the driver.

#include <gpuprof/summary.h>

#include <map>
#include <string>

#include "tests/support/recorder_testing.h"

namespace thrust {
template <class F>
[[gnu::noinline]] void PretendAlgorithm(F launch);
}  // namespace thrust

namespace gpuprof::testing {
namespace {

// As if they were CUDA's own, so that the line that calls them is the site.
[[gnu::always_inline]] inline void DriverLaunch(const char* name);
[[gnu::noinline]] void RuntimeWait();

struct SiteRow {
  std::string kind;
  std::int64_t calls = 0;
  std::int64_t stacks = 0;
};

// By "call kernel line", where the line of a blank site is 0.
std::map<std::string, SiteRow> SitesOf(const Trace& trace) {
  const Table table = MustTabulate(trace, "call_sites");
  UNSCOPED_INFO(Text(table));
  std::map<std::string, SiteRow> rows;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const auto cell = [&](const char* header) { return ColumnOf(table, header)[i]; };
    const std::string site = cell("Site");
    const std::size_t file = site.find("(call_sites_test.cc:");
    const int line = file == std::string::npos ? 0 : std::stoi(site.substr(site.rfind(':') + 1));
    rows[cell("Call") + " " + cell("Kernel") + " " + std::to_string(line)] = {
        cell("Kind"), std::stoll(cell("Num Calls")), std::stoll(cell("Stacks"))};
  }
  return rows;
}

std::string LaunchAt(const char* kernel, int line) {
  return std::string("cuLaunchKernel ") + kernel + " " + std::to_string(line);
}

// Runs the statement, and notes its line.
#define AT_LINE(line, ...) ((line) = __LINE__, __VA_ARGS__)

TEST_CASE("waits, copies, allocations and failed calls each have their line") {
  UseStandin();
  std::map<std::string, int> lines;
  standin::Transfer download{2, 64, "cuMemcpyDtoH_v2"};
  const Trace trace = Profile([&] {
    for (int i = 0; i < 100; ++i) {
      AT_LINE(lines["cudaDeviceSynchronize"], RuntimeWait());
      AT_LINE(lines["cuMemcpyDtoH"], standin::Submit(download));
      AT_LINE(lines["cuMemAllocAsync"], standin::Allocate("cuMemAllocAsync", 3, 0x1000, 64));
      AT_LINE(lines["cuMemFreeAsync"], standin::Free("cuMemFreeAsync", 3, 0x1000, 64));
      AT_LINE(lines["cuMemHostAlloc"], standin::Call("cuMemHostAlloc"));
      AT_LINE(lines["cuStreamCreate"], standin::Call("cuStreamCreate", i % 2));
      standin::Call("cuStreamQuery", 600);  // not ready, which is no failure
    }
  });
  auto rows = SitesOf(trace);
  CHECK(rows.size() == 6);
  const auto check = [&](const std::string& call, const char* kind, int count) {
    INFO(call);
    const SiteRow& row = rows[call + "  " + std::to_string(lines[call])];
    CHECK(row.kind == kind);
    CHECK(row.calls == count);
    CHECK(row.stacks == count);
  };
  check("cudaDeviceSynchronize", "wait", 100);
  check("cuMemcpyDtoH", "blocking copy", 100);
  check("cuMemAllocAsync", "allocation", 100);
  check("cuMemFreeAsync", "free", 100);
  check("cuMemHostAlloc", "allocation", 100);
  check("cuStreamCreate", "failed", 50);
}

TEST_CASE("launches are sampled, and the rest take the line only if it is beyond doubt") {
  UseStandin();
  int lone = 0, first = 0, second = 0, early = 0, late = 0;
  const auto work = [&] {
    for (int i = 0; i < 2000; ++i) {
      AT_LINE(lone, DriverLaunch("lone"));
      AT_LINE(first, DriverLaunch("twice"));
      AT_LINE(second, DriverLaunch("twice"));
      {
        const Range range("early");
        AT_LINE(early, DriverLaunch("ranged"));
      }
      const Range range("late");
      AT_LINE(late, DriverLaunch("ranged"));
    }
  };
  // A later Session samples afresh.
  for (int session = 0; session < 2; ++session) {
    auto rows = SitesOf(Profile(work));
    CHECK(rows[LaunchAt("lone", lone)].calls == 2000);
    CHECK(rows[LaunchAt("lone", lone)].stacks >= 16);
    CHECK(rows[LaunchAt("lone", lone)].stacks < 100);
    CHECK(rows[LaunchAt("ranged", early)].calls == 2000);
    CHECK(rows[LaunchAt("ranged", late)].calls == 2000);
    const SiteRow& one = rows[LaunchAt("twice", first)];
    const SiteRow& other = rows[LaunchAt("twice", second)];
    CHECK(one.calls == one.stacks);
    CHECK(other.stacks >= 8);
    CHECK(rows[LaunchAt("twice", 0)].calls == 4000 - one.calls - other.calls);
  }

  auto all = SitesOf(Profile(work, Options().SetCallSites(CallSiteTracing::kAll)));
  CHECK(all[LaunchAt("twice", first)].stacks == 2000);
  CHECK(all[LaunchAt("twice", second)].stacks == 2000);

  const Trace off = Profile(work, Options().SetCallSites(CallSiteTracing::kOff));
  CHECK(SitesOf(off)[LaunchAt("lone", 0)].calls == 2000);
  CHECK_HAS(MustTabulate(off, "call_sites"), "GPUPROF_CALL_SITES");
}

// Like the host function that nvcc makes for a kernel.
[[gnu::noinline]] void Saxpy() { DriverLaunch("_Z5Saxpyv"); }

TEST_CASE("the site is the user's frame, not a library's or a kernel's stub") {
  UseStandin();
  int through_stub = 0, through_library = 0;
  auto rows = SitesOf(Profile([&] {
    AT_LINE(through_stub, Saxpy());
    AT_LINE(through_library, thrust::PretendAlgorithm(standin::Launch));
  }));
  CHECK(rows[LaunchAt("Saxpy()", through_stub)].calls == 1);
  CHECK(rows[LaunchAt("sort", through_library)].calls == 1);
}

#line 1 "/usr/local/cuda/include/cuda_runtime.h"
void DriverLaunch(const char* name) {
  standin::Kernel kernel{name};
  kernel.call = "cuLaunchKernel";
  standin::Launch(kernel);
}
void RuntimeWait() { standin::SyncDevice(); }

}  // namespace
}  // namespace gpuprof::testing

#line 1 "/opt/third_party/sort.h"
template <class F>
void thrust::PretendAlgorithm(F launch) {
  standin::Kernel kernel{"sort"};
  kernel.call = "cuLaunchKernel";
  launch(kernel);
}
