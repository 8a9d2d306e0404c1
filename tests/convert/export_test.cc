#include "lib/convert/export.h"

#include "lib/convert/import.h"
#include "lib/convert/sqlite.h"
#include "lib/report/catalog.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a failed export leaves no half-written file, and keeps the old one") {
  const Scratch scratch;
  for (const std::string name : {"x.pftrace", "x.json", "x.sqlite", "x.gpuprof"}) {
    WriteFile(name, "old");
    CHECK(Run({"sh", "-c", "ulimit -f 4; \"$0\" export \"$1\" -o \"$2\"", Built("bin/gpuprof"),
               kKnown, name})
              .code == 2);
    CHECK(ReadFile(name) == "old");
  }
  CHECK(scratch.Files().size() == 4);
  CHECK_HAS(Gpuprof({"export", kKnown, "-o", "x.txt"}).err, "names no format");
  CHECK_HAS(Gpuprof({"export", "x.sqlite", "-o", "./x.sqlite"}).err, "also an input");
}

TEST_CASE("an SQLite export keeps coverage, so what was partial does not pass after it") {
  const Scratch scratch;
  Synthetic t = Step({{"k", 10}});
  t.window.Add({impl::Bit(Source::kCopies), CoverageState::kPartial, "Copies were lost."});
  Save(t, "t");
  REQUIRE(Gpuprof({"export", "t", "-o", "t.sqlite"}).code == 0);
  CHECK(Gpuprof({"check", "t.sqlite", "-e", "Kernels().In(\"step\").Count() == 1"}).code == 0);
  CHECK_HAS(Gpuprof({"check", "t.sqlite", "-e", "Copies().Count() == 0"}).out, "Copies were lost.");
  CHECK(Gpuprof({"stats", "t.sqlite"}).out == Gpuprof({"stats", "t"}).out);
}

// A worker copies 4,096 bytes under a range that a token ties to the main thread's.
Synthetic WithToken() {
  Synthetic t;
  const std::uint64_t step = t.Range("step", 0, 1000, 2).row.id;
  t.Range("load", 100, 500).row.address = step;
  t.Copy(1, 4096, 200, 300, 400);
  return t;
}

Trace ThroughSqlite(const Trace& trace, const Filter& filter = {}, const std::string& sql = "") {
  REQUIRE_OK(impl::ExportTrace(trace, filter, "t.sqlite"));
  {
    impl::Database database("t.sqlite", "", true);
    database.Execute(sql);
    REQUIRE_OK(database.status());
  }
  const Result<Trace> read = impl::LoadAnyTraces({"t.sqlite"});
  REQUIRE_OK(read.status());
  return *read;
}

TEST_CASE("a token's parent survives the SQLite export") {
  const Scratch scratch;
  const Trace trace = WithToken().Build();
  GPUPROF_CHECK(ThroughSqlite(trace), Copies().In("step").Bytes() == 4096);
  // In the tables too.
  const Trace tables = ThroughSqlite(trace, {}, "DELETE FROM GPUPROF_TRACE");
  CHECK(At(MustTabulate(tables, "range_tree"), "step", "Bytes (B)") == "4096");
}

TEST_CASE("an export from release 1.0 passes nothing that a token could change") {
  const Scratch scratch;
  const std::string as_then =
      "DELETE FROM META_DATA_EXPORT WHERE name = 'GPUPROF_HOLDS_TRACE';"
      "UPDATE NVTX_EVENTS SET gpuprofId = NULL, gpuprofParentId = NULL";
  const Trace old = ThroughSqlite(WithToken().Build(), {}, as_then);
  CHECK(Outcome(old, Copies().In("step").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(old, Copies().Count() == 1);
  GPUPROF_CHECK(ThroughSqlite(Step({{"k", 10}}).Build(), {}, as_then),
                Kernels().In("step").Count() == 1);
}

TEST_CASE("the level of allocated memory falls at a reset") {
  const Scratch scratch;
  Synthetic t;
  t.Allocate(0x10000, 4096, 100);
  t.Call("cudaDeviceReset_v3020", 200);
  t.Allocate(0x90000, 1024, 300);
  REQUIRE_OK(impl::ExportTrace(t.Build(), {}, "t.json"));
  CHECK_HAS(ReadFile("t.json"), "{\"bytes\":1024}");
  CHECK_LACKS(ReadFile("t.json"), "{\"bytes\":5120}");
}

TEST_CASE("every report reads the same after the SQLite export") {
  const Scratch scratch;
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  Synthetic t = RandomWorkload(random);
  t.Range("cut \xFF", 10, 20).shape.flags |= impl::kRangeOpen;
  t.Copy(1, 64, 30, 40, 50).shape.copies = 8;
  t.Kernel("tiled", 60, 70, 80).shape.resident_blocks = 264;
  t.Call("cudaMemcpyAsync_v3020", 90).shape.flags = impl::kNoWorkDue;
  t.process.streams = {{7, 1, true}};
  t.window.kernel_filter = "*";
  t.window.Add({impl::Bit(Source::kMemsets), CoverageState::kPartial, "Two were lost.", "", 2});
  const Trace before = t.Build(64);
  const Trace after = ThroughSqlite(before);
  for (const impl::ReportSpec& spec : impl::Reports()) {
    const Style json{Format::kJson};
    CHECK(Render(MustTabulate(after, spec.name), json) ==
          Render(MustTabulate(before, spec.name), json));
  }
}

TEST_CASE("an SQLite export that was filtered or changed decides nothing") {
  const Scratch scratch;
  const Trace trace = WithToken().Build();
  const auto outcome = [&](const Filter& filter, const std::string& sql) {
    return Outcome(ThroughSqlite(trace, filter, sql), Copies().Count() == 1);
  };
  CHECK(outcome(Filter().In("load"), "") == "inconclusive");
  for (const char* change :
       {"DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY", "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET bytes = 1",
        "INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY SELECT * FROM CUPTI_ACTIVITY_KIND_MEMCPY",
        "DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY", "DROP TABLE GPUPROF_TRACE"}) {
    CAPTURE(change);
    CHECK(outcome({}, change) == "inconclusive");
  }
  CHECK(outcome({}, "CREATE TABLE mine (x); CREATE INDEX fast ON NVTX_EVENTS (start); VACUUM") ==
        "passed");
}

TEST_CASE("an SQLite export keeps the source lines that were found when it was made") {
  const Scratch scratch;
  Synthetic t;
  t.process.modules = {{"/gone/app", "id", 0x1000, 0x1000, 0x2000}};
  t.Um(impl::kUmCpuFault, 0x10000, 0x1234, 10, 10);
  const Trace trace = t.Build();
  impl::DecodeHooks hooks;
  hooks.resolver = [](const impl::ModuleInfo&, std::uint64_t) {
    return impl::InlinedFrames{{"Fill", "app.cu", 12, ""}};
  };
  impl::ModelOf(trace, hooks);
  CHECK_HAS(Render(MustTabulate(ThroughSqlite(trace), "um_cpu_page_faults_sum"), {Format::kCsv}),
            "1,Fill,app.cu,12");
}

}  // namespace
}  // namespace gpuprof::testing
