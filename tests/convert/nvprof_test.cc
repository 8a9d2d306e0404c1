// The files of nvprof. What is expected follows from the SQL that makes them, or from nsys.

#include <filesystem>

#include "lib/convert/sqlite.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

std::string NvprofFile(const std::string& changes = "") {
  WriteFile("run.nvvp", "");
  impl::Database database("run.nvvp", "", true);
  database.Execute(ReadFile(GPUPROF_TEST_DATA "/imports/nvprof.sql") + changes);
  REQUIRE_OK(database.status());
  return "run.nvvp";
}

TEST_CASE("every kind of record comes out of an nvprof file", "[imports]") {
  const Scratch scratch;
  const Trace trace = MustLoad(NvprofFile());
  for (const Expectation& expected :
       std::vector<Expectation>{Kernels("scale").Count() == 2,
                                Kernels().TotalTime() == 4000ns,
                                Kernels().During("step").Count() == 2,
                                Kernels().OnStream(0).Count() == 1,
                                Copies(Direction::kHostToDevice).Bytes() == 4096,
                                Copies(Direction::kPeerToPeer).Bytes() == 100,
                                Memsets().Bytes() == 512,
                                ApiCalls().Count() == 9,
                                ApiCalls("cudaMalloc").Failed().Count() == 1,
                                ApiCalls("cudaLaunch").Count() == 1,
                                ApiCalls("cuDeviceGetCount").Count() == 1,
                                ApiCalls("runtime call 9999").Count() == 1,
                                Syncs().In("step").Count() == 1,
                                Allocations().PeakMemory() == 65536 + 4096,
                                Allocations().Unfreed().Bytes() == 65536,
                                Migrations(Direction::kHostToDevice).In("step").Bytes() == 65536,
                                Migrations(Direction::kDeviceToHost).Bytes() == 4096,
                                Migrations(Direction::kDeviceToDevice).Bytes() == 8192,
                                Ranges("solver:handover").TotalTime() == 100ns,
                                Ranges("unfinished").Count() == 1}) {
    GPUPROF_CHECK(trace, expected);
  }
  const Table um = MustTabulate(trace, "um_total_sum");
  CHECK(ColumnOf(um, "Total CPU Page Faults").at(0) == "1");
  CHECK(ColumnOf(um, "Total GPU PageFaults").at(0) == "3");
  CHECK(MustTabulate(trace, "um_event_sum").state == CoverageState::kComplete);
  CHECK_HAS(Render(Summary(trace)), "saxpy, process 300, Tesla P100");
  // 64 registers for each of 256 threads leave room for 4 blocks, or 32 of 64 warps.
  CHECK_HAS(MustTabulate(trace, "kern_occupancy"), "50.0");
}

TEST_CASE("real migrations and faults in nvprof's schema give nsys's tables", "[imports]") {
  const Scratch scratch;
  WriteFile("known.nvvp", ReadFile(kKnown));
  impl::Database database("known.nvvp", "", true);
  database.Execute(R"(
      DROP TABLE StringIds;
      CREATE TABLE StringTable(_id_, value);
      CREATE TABLE CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER AS
        SELECT copyKind - 10 AS counterKind, bytes AS value, start, end, virtualAddress AS address
          FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind > 10
        UNION ALL SELECT 3, originalFaultPc, start, 0, address FROM CUDA_UM_CPU_PAGE_FAULT_EVENTS
        UNION ALL SELECT 4, numberOfPageFaults, start, end, address
          FROM CUDA_UM_GPU_PAGE_FAULT_EVENTS;
      DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind > 10;
      DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL;
      DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME;)");
  REQUIRE_OK(database.status());
  for (const std::string report :
       {"um_sum", "um_total_sum", "cuda_gpu_mem_size_sum", "cuda_gpu_mem_time_sum"}) {
    CheckSameAsNsys(Gpuprof({"stats", "known.nvvp", "-r", report + ":rows=-1", "-f", "csv"}).out,
                    ReadFile(GPUPROF_TEST_DATA "/nsys/expected/known/" + report + ".csv"));
  }
}

TEST_CASE("what an nvprof file does not hold is off, not zero", "[imports]") {
  const Scratch scratch;
  const auto state = [](const std::string& changes, Source source) {
    return StateOf(MustLoad(NvprofFile(changes)), source);
  };
  const std::string um = " CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER ";
  CHECK(state("DELETE FROM" + um, Source::kUmHostToDevice) == "off");
  CHECK(state("DELETE FROM" + um + "WHERE counterKind = 3", Source::kUmCpuFaults) == "off");
  CHECK(state("DELETE FROM" + um + "WHERE counterKind = 2", Source::kUmDeviceToHost) == "complete");
  CHECK(state("ALTER TABLE" + um + "RENAME start TO timestamp", Source::kUmHostToDevice) ==
        "unavailable");
  CHECK(state("DELETE FROM CUPTI_ACTIVITY_KIND_MARKER", Source::kNvtx) == "off");
  CHECK(state("DELETE FROM CUPTI_ACTIVITY_KIND_MARKER WHERE name = 4", Source::kNvtx) == "partial");
  CHECK(state("DROP TABLE CUPTI_ACTIVITY_KIND_MEMORY", Source::kAllocations) == "off");

  const std::string no_memset = "DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE cbid = 49;";
  CHECK(state(no_memset + "DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET", Source::kMemsets) ==
        "complete");
  CHECK(state(no_memset + "DROP TABLE CUPTI_ACTIVITY_KIND_MEMSET", Source::kMemsets) == "off");
  // As under --metrics, which traces only kernels.
  const std::string no_calls =
      "DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME; DELETE FROM CUPTI_ACTIVITY_KIND_DRIVER;";
  CHECK(state(no_calls + "DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET", Source::kMemsets) == "off");
  CHECK(state(no_calls, Source::kSyncs) == "off");
  CHECK(state("DELETE FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", Source::kSyncs) == "off");

  const Trace runtime_only = MustLoad(NvprofFile("DELETE FROM CUPTI_ACTIVITY_KIND_DRIVER"));
  CHECK(Outcome(runtime_only, ApiCalls("cuDeviceGetCount").Count() == 0) == "inconclusive");
  CHECK(Outcome(runtime_only, Kernels("scale").Count() == 2) == "passed");

  const Trace unsized = MustLoad(NvprofFile("ALTER TABLE CUPTI_ACTIVITY_KIND_MEMSET DROP bytes"));
  CHECK(Outcome(unsized, Memsets().Count() == 1) == "passed");
  CHECK(Outcome(unsized, Memsets().Bytes() == 0) == "inconclusive");
  CHECK_HAS(Load({NvprofFile("ALTER TABLE" + um + "DROP value")}).status(), "has no column value");
}

TEST_CASE("a copy of an nvprof or nsys file counts once", "[imports]") {
  const Scratch scratch;
  WriteFile("copy.nvvp", ReadFile(NvprofFile()));
  CHECK(Outcome(*Load({"run.nvvp", "copy.nvvp"}), Kernels("scale").Count() == 2) == "passed");

  WriteFile("copy.sqlite", ReadFile(kKnown));
  CheckSameAsNsys(
      Gpuprof({"stats", kKnown, "copy.sqlite", "-r", "cuda_gpu_kern_sum", "-f", "csv"}).out,
      ReadFile(GPUPROF_TEST_DATA "/nsys/expected/known/cuda_gpu_kern_sum.csv"));
}

TEST_CASE("an nvprof file cannot make work out of proportion to its size", "[imports]") {
  const Scratch scratch;
  const Trace endless = MustLoad(NvprofFile(R"(
      DROP TABLE CUPTI_ACTIVITY_KIND_MEMSET;
      CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS
        WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n)"));
  CHECK(StateOf(endless, Source::kMemsets) == "off");

  CHECK_HAS(Load({NvprofFile(R"(
      WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 4)
        INSERT INTO StringTable SELECT 100 + i, i || hex(zeroblob(500000)) FROM n;
      WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL(name) SELECT 100 + i % 5 FROM n)")})
                .status(),
            "repeats far longer names");

  std::filesystem::resize_file(NvprofFile(), 20000);
  CHECK_HAS(Load({"run.nvvp"}).status(), "It may be cut or damaged");
}

}  // namespace
}  // namespace gpuprof::testing
