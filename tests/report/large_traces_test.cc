// Slices and excerpts against a whole read, which other tests hold to nsys and to known workloads.

#include "lib/report/large_traces.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/parts.h"
#include "lib/base/environment.h"
#include "lib/convert/import.h"
#include "lib/format/trace_builder.h"
#include "tests/support/tangled_run.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::ReportRequest;
using impl::UnreadTrace;

class LimitedReading {
 public:
  explicit LimitedReading(std::uint64_t bytes) {
    setenv("GPUPROF_READ_LIMIT", std::to_string(bytes).c_str(), 1);
  }
  LimitedReading(const LimitedReading&) = delete;
  LimitedReading& operator=(const LimitedReading&) = delete;
  ~LimitedReading() { unsetenv("GPUPROF_READ_LIMIT"); }
};

// The coverage report also tells what was not checked, so it is left out.
std::vector<ReportRequest> RequestsWhere(bool (*test)(const impl::ReportSpec&)) {
  std::vector<std::string> names = {"cuda_gpu_kern_sum:nvtx-name,cuda_gpu_sum:short"};
  for (const impl::ReportSpec& spec : impl::Reports()) {
    if (test(spec) && std::string(spec.name) != "coverage")
      names.push_back(std::string(spec.name) + ":rows=-1");
  }
  return *impl::ParseReports(names);
}

// Shows only where they first differ, since tables are long.
void CheckSameTable(const Table& part, const Table& whole) {
  const std::string a = Render(part, {Format::kJson});
  const std::string b = Render(whole, {Format::kJson});
  const auto at = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const std::size_t from = at < 150 ? 0 : static_cast<std::size_t>(at - 150);
  CAPTURE(whole.name);
  CHECK(a.substr(from, 400) == b.substr(from, 400));
  const bool same_unrounded = part.rows == whole.rows;
  CHECK(same_unrounded);
}

Report ReportOfWhole(const Trace& trace, const Filter& filter,
                     const std::vector<ReportRequest>& requests) {
  const Result<impl::Selection> selection = impl::Selection::Make(trace, filter);
  REQUIRE_OK(selection.status());
  return impl::RunReports(requests, *selection);
}

// Slices are not searched for hidden memory, as their coverage of allocations says.
std::vector<std::string> WithoutMemoryRemarks(std::vector<std::string> notes) {
  const auto of_memory = [](const std::string& note) {
    return note.find("cuMemCreate") != std::string::npos;
  };
  notes.erase(std::remove_if(notes.begin(), notes.end(), of_memory), notes.end());
  return notes;
}

void CheckSlices(const UnreadTrace& unread, const Filter& filter, std::uint64_t limit) {
  const std::vector<ReportRequest> requests = RequestsWhere(impl::RunsInSlices);
  const Report whole = ReportOfWhole(unread.trace, filter, requests);
  const LimitedReading limited(limit);
  const Result<Report> sliced = impl::ReportInSlices(unread, filter, requests);
  REQUIRE_OK(sliced.status());
  CHECK(sliced->notes == WithoutMemoryRemarks(whole.notes));
  for (std::size_t i = 0; i < requests.size(); ++i)
    CheckSameTable(sliced->tables[i], whole.tables[i]);
}

std::size_t CallsIn(const impl::Model& model) {
  std::size_t calls = 0;
  for (const impl::Process& process : model.processes) calls += process.calls.size();
  return calls;
}

// Returns the excerpt's share of the calls.
double CheckExcerpt(const UnreadTrace& unread, Filter filter, std::int64_t from_ns,
                    std::int64_t to_ns) {
  CAPTURE(from_ns, to_ns);
  filter.Between(std::chrono::nanoseconds(from_ns), std::chrono::nanoseconds(to_ns));
  std::vector<ReportRequest> requests = RequestsWhere(impl::NeedsOnlyNearby);
  // A short name tells a kernel only from those that were read.
  requests.erase(requests.begin() + 1);
  // Ids that are numbered anew count from the first that was read.
  for (ReportRequest& request : requests) request.dropped_columns = {"CorrId"};
  const Report whole = ReportOfWhole(unread.trace, filter, requests);
  const internal::Criteria& criteria = internal::Access::Data(filter);
  const auto model = impl::ReadExcerpt(unread, 1 << 30, criteria, false);
  REQUIRE(model);
  const Report excerpt = impl::RunReports(requests, *impl::Selection::Make(model, criteria));
  for (std::size_t i = 0; i < requests.size(); ++i) {
    CAPTURE(whole.tables[i].name, excerpt.tables[i].notes, whole.tables[i].notes);
    // Losses at other times are not seen, but none may be made up. Lost migrations are real, but
    // a whole read keeps quiet about them if it already doubts the migrations for another reason.
    if (whole.tables[i].name != "um_cpu_page_faults_sum")
      CHECK(excerpt.tables[i].state <= whole.tables[i].state);
    if (excerpt.tables[i].rows != whole.tables[i].rows)
      FAIL_CHECK(Render(excerpt.tables[i]) << "in place of\n" << Render(whole.tables[i]));
  }
  return static_cast<double>(CallsIn(*model)) /
         static_cast<double>(std::max<std::size_t>(1, CallsIn(*impl::ModelOf(unread.trace))));
}

UnreadTrace TangledJob(std::mt19937& random) {
  std::vector<impl::Segment> segments = TangledRun(random, 0);
  if (random() % 4 == 0) {
    const std::vector<impl::Segment> second = TangledRun(random, 1);
    segments.insert(segments.end(), second.begin(), second.end());
  }
  return {impl::Storage::MakeTrace(segments), {}};
}

Filter SomeFilter(std::mt19937& random) {
  const Filter filters[] = {Filter(),
                            Filter(),
                            Filter().In("backward"),
                            Filter().During("aside"),
                            Filter().Kernel("kernel1").OnDevice(0),
                            Filter().OnStream(8),
                            Filter().OnThread("main")};
  return filters[random() % std::size(filters)];
}

// A longer campaign sets SLICE_SEEDS.
unsigned SliceSeeds() {
  const std::string seeds = impl::Env("SLICE_SEEDS");
  return seeds.empty() ? 12 : static_cast<unsigned>(std::stoul(seeds));
}

std::vector<std::string> RecordedTraces() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(GPUPROF_TEST_DATA)) {
    if (entry.path().extension() == ".gpuprof") paths.push_back(entry.path());
  }
  paths.emplace_back(GPUPROF_TEST_DATA "/nsys/known.sqlite");
  std::sort(paths.begin(), paths.end());
  return paths;
}

UnreadTrace MustOpenUnread(const std::string& path) {
  const Result<UnreadTrace> unread = impl::OpenAnyTraces({path});
  REQUIRE_OK(unread.status());
  return *unread;
}

bool HasConditionalWork(const UnreadTrace& unread) {
  const Status walked = impl::WalkSlices(unread, {}, {}).status();
  return walked.cause().find("conditional nodes") != std::string::npos;
}

TEST_CASE("slices of a random run give the tables of a whole read", "[slices]") {
  for (unsigned seed = 1; seed <= SliceSeeds(); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const UnreadTrace unread = TangledJob(random);
    const Filter filter = SomeFilter(random);
    CheckSlices(unread, filter, 40000 + random() % 200000);
  }
}

TEST_CASE("an excerpt of a random run gives the rows of a whole read", "[slices]") {
  double shares = 0;
  for (unsigned seed = 1; seed <= SliceSeeds(); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const UnreadTrace unread = TangledJob(random);
    const auto from_ns = static_cast<std::int64_t>(random() % kTangledRunNs);
    const auto to_ns = from_ns + static_cast<std::int64_t>(random() % 60000);
    shares += CheckExcerpt(unread, SomeFilter(random), from_ns, to_ns);
  }
  CHECK(shares / SliceSeeds() < 0.5);
}

TEST_CASE("slices of the recorded traces give the tables of a whole read", "[slices]") {
  int sliced = 0;
  for (const std::string& path : RecordedTraces()) {
    CAPTURE(path);
    const UnreadTrace unread = MustOpenUnread(path);
    if (HasConditionalWork(unread)) continue;
    // About eight slices on one core, and more on several.
    CheckSlices(unread, {}, impl::EstimateModelBytes(impl::Storage::Of(unread.trace)->segments()));
    ++sliced;
  }
  CHECK(sliced > 20);
}

TEST_CASE("excerpts of the recorded traces give the rows of a whole read", "[slices]") {
  for (const std::string& path : RecordedTraces()) {
    CAPTURE(path);
    const UnreadTrace unread = MustOpenUnread(path);
    const auto model = impl::ModelOf(unread.trace);
    const impl::Array<impl::Event>& kernels = model->processes.front().kernels;
    if (kernels.empty() || HasConditionalWork(unread)) continue;
    const impl::Event& middle = kernels[kernels.size() * 2 / 3];
    CheckExcerpt(unread, {}, middle.start - model->origin_ns - 20000,
                 middle.end - model->origin_ns + 20000);
  }
}

TEST_CASE("a slice that turns out too large is halved", "[slices]") {
  // A straggler in each chunk hides from the extents that all the rest run in the first moment.
  constexpr std::int64_t kKernels = 320000;
  impl::TraceBuilder builder;
  for (std::int64_t i = 0; i < kKernels; ++i) {
    const std::int64_t start = i % 60000 == 0 ? 100 * kKernels + i : 1 + i;
    builder.chunks().Add(impl::Kind::kKernel, {}, {start, start + 1});
  }
  impl::WindowInfo window;
  window.keep_all = true;
  const UnreadTrace unread{impl::Storage::MakeTrace(builder.Finish({}, window)), {}};
  const LimitedReading limited(6 << 20);
  std::int64_t seen = 0, last_start = 0;
  std::size_t most_held = 0;
  bool in_order = true;
  const auto count = [&](const impl::Selection& slice) {
    most_held = std::max(most_held, slice.model().processes.front().kernels.size());
    slice.ForEach(impl::Kind::kKernel, [&](const impl::Process&, const impl::Event& kernel) {
      in_order = in_order && std::exchange(last_start, kernel.start) < kernel.start;
      ++seen;
    });
    return Status();
  };
  REQUIRE_OK(impl::WalkSlices(unread, {}, {count}).status());
  CHECK(seen == kKernels);
  CHECK(in_order);
  CHECK(most_held * sizeof(impl::Event) < 6 << 20);
}

TEST_CASE("a summary in slices has the whole one's tables, and says what it lacks", "[slices]") {
  const std::string name = GENERATE("programs/gpt2_1", "v1/ping_pong", "v1/ddp_nccl");
  const UnreadTrace unread = MustOpenUnread(GPUPROF_TEST_DATA "/" + name + ".gpuprof");
  const Report whole = Summary(unread.trace);
  const LimitedReading limited(200000);
  const Result<Report> sliced = impl::ReportInSlices(unread, {}, {});
  REQUIRE_OK(sliced.status());
  CHECK(sliced->notes == WithoutMemoryRemarks(whole.notes));
  REQUIRE(sliced->tables.size() == whole.tables.size());
  for (std::size_t i = 0; i + 1 < whole.tables.size(); ++i) {
    const Table& table = sliced->tables[i];
    if (impl::RunsInSlices(*impl::ParseReport(table.name)->spec)) {
      CheckSameTable(table, whole.tables[i]);
    } else {
      CHECK(table.state == CoverageState::kUnavailable);
      CHECK_HAS(table, "--time");
    }
  }
  for (const char* column : {"Wall Time (ns)", "GPU Busy (%)"}) {
    CHECK(At(sliced->tables.back(), "whole run", column) ==
          At(whole.tables.back(), "whole run", column));
  }
  CHECK_HAS(*sliced, "Not computed");
}

}  // namespace
}  // namespace gpuprof::testing
