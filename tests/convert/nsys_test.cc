// nsys's own tables, for real captures. GPUPROF_NSYS_CAPTURES may name a folder with more, laid out
// as tests/data/nsys is.

#include <filesystem>

#include "lib/base/environment.h"
#include "lib/convert/sqlite.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

namespace fs = std::filesystem;

// A copy of known.sqlite after `sql`.
std::string Altered(const std::string& sql) {
  WriteFile("altered.sqlite", ReadFile(kKnown));
  impl::Database database("altered.sqlite", "", true);
  database.Execute(sql);
  REQUIRE_OK(database.status());
  return "altered.sqlite";
}

TEST_CASE("every nsys table comes out cell for cell, also after conversion and export") {
  const Scratch scratch;
  int tables = 0;
  for (const fs::path folder :
       {std::string(GPUPROF_TEST_DATA "/nsys"), impl::Env("GPUPROF_NSYS_CAPTURES")}) {
    if (folder.empty()) continue;
    for (const auto& capture : fs::directory_iterator(folder / "expected")) {
      std::string path = folder / (capture.path().filename().string() + ".sqlite");
      if (!fs::exists(path)) {
        WriteFile("unpacked.sqlite", Run({"xz", "-dc", path + ".xz"}).out);
        path = "unpacked.sqlite";
      }
      REQUIRE(Gpuprof({"export", path, "-o", "converted.gpuprof", "--overwrite"}).code == 0);
      REQUIRE(Gpuprof({"export", "converted.gpuprof", "-o", "again.sqlite"}).code == 0);
      // So that it is the tables that are read back.
      impl::Database("again.sqlite", "", true).Execute("DELETE FROM GPUPROF_TRACE");
      for (const auto& expected : fs::directory_iterator(capture)) {
        for (const std::string input : {path.c_str(), "converted.gpuprof", "again.sqlite"}) {
          INFO(input << " " << expected.path());
          CheckSameAsNsys(Gpuprof({"stats", input, "-r",
                                   expected.path().stem().string() + ":rows=-1", "-f", "csv"})
                              .out,
                          ReadFile(expected.path()));
        }
        ++tables;
      }
    }
  }
  CHECK(tables >= 25);
}

TEST_CASE("what a capture did not trace is off, and what did not occur is zero") {
  const Scratch scratch;
  CHECK(CheckCode(GPUPROF_TEST_DATA "/nsys/graphs.sqlite", "Migrations().Count() == 0") == 3);
  CHECK(CheckCode(GPUPROF_TEST_DATA "/nsys/graphs.sqlite", "Kernels().Count() == 21") == 0);
  CHECK(CheckCode(kKnown, "Allocations().Count() == 0") == 3);
  CHECK(CheckCode(Altered("DROP TABLE NVTX_EVENTS"), "Ranges().Count() == 0") == 3);
  CHECK(CheckCode(Altered("DROP TABLE CUDA_UM_CPU_PAGE_FAULT_EVENTS"),
                  "CpuPageFaults().Count() == 0") == 3);
  CHECK(CheckCode(Altered("DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind > 10"),
                  "Migrations().Count() == 0") == 0);
  CHECK(CheckCode(Altered("CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT 1 start"),
                  "Kernels().Count() == 41") == 3);
}

TEST_CASE("an empty table does not show that its source was traced") {
  const Scratch scratch;
  const std::string eager = Altered(
      "DELETE FROM CUDA_UM_CPU_PAGE_FAULT_EVENTS; DELETE FROM CUDA_UM_GPU_PAGE_FAULT_EVENTS;"
      "DELETE FROM NVTX_EVENTS; DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME;"
      "CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, address, bytes);"
      "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start)");
  for (const std::string records :
       {"CpuPageFaults", "GpuPageFaults", "Ranges", "ApiCalls", "Syncs", "Allocations"}) {
    CAPTURE(records);
    CHECK(CheckCode(eager, records + "().Count() == 0") == 3);
  }
  CHECK(CheckCode(eager, "Kernels().Count() == 41") == 0);
}

std::string Diagnostic(int severity, const std::string& text) {
  return "INSERT INTO DIAGNOSTIC_EVENT (timestamp, timestampType, source, severity, text) VALUES "
         "(1, 1, 1, " +
         std::to_string(severity) + ", '" + text + "');";
}

TEST_CASE("what nsys says that it lost is partial, and its other remarks change nothing") {
  const Scratch scratch;
  for (const std::string loss :
       {"CUPTI dropped 40 records.", "Number of incomplete CUPTI events dropped: 3.",
        "Cannot allocate CUPTI buffer.", "Some CUPTI events might be missing."}) {
    const Finished check =
        Gpuprof({"check", Altered(Diagnostic(1, loss)), "-e", "Kernels().Count() <= 41"});
    CHECK(check.code == 3);
    CHECK_HAS(check.out, loss);
  }
  for (const std::string harmless :
       {"Number of incomplete CUPTI events dropped: 0.", "Number of CUDA events collected: 107.",
        "CUDA driver version is not supported, using libraries for older driver version.",
        "Not all NVTX events might have been collected.", "Some CPU samples were lost."}) {
    CAPTURE(harmless);
    CHECK(CheckCode(Altered(Diagnostic(2, harmless)), "Kernels().Count() == 41") == 0);
  }
}

TEST_CASE("a capture that failed is unavailable, with nsys's reason") {
  const Scratch scratch;
  std::string no_cuda;
  for (const std::string kind : {"KERNEL", "MEMCPY", "MEMSET", "RUNTIME", "SYNCHRONIZATION"})
    no_cuda += "DROP TABLE CUPTI_ACTIVITY_KIND_" + kind + ";";
  no_cuda += "DROP TABLE CUDA_UM_CPU_PAGE_FAULT_EVENTS; DROP TABLE CUDA_UM_GPU_PAGE_FAULT_EVENTS;";
  const auto coverage = [&](const std::string& sql) {
    return Gpuprof({"stats", Altered(no_cuda + sql), "-r", "coverage", "-f", "csv"}).out;
  };
  CHECK_HAS(coverage(""), "kernels,off");
  CHECK_HAS(coverage("INSERT INTO META_DATA_CAPTURE VALUES ('CAPTURE_EVENT_TYPE', 'Cuda')"),
            "kernels,unavailable");
  CHECK_HAS(coverage(Diagnostic(3, "CUPTI_ERROR_INVALID_DEVICE")),
            "kernels,unavailable,,nsys reported: CUPTI_ERROR_INVALID_DEVICE.");
}

TEST_CASE("a call that nsys lists again with its backtrace counts once") {
  const Scratch scratch;
  const std::string twice = Altered(
      "CREATE TEMP TABLE again AS SELECT * FROM CUPTI_ACTIVITY_KIND_RUNTIME;"
      "UPDATE again SET eventClass = 67; INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT * FROM "
      "again");
  CHECK(CheckCode(twice, "ApiCalls(\"cudaLaunchKernel\").Count() == 41") == 0);
  const std::string only = Altered("UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET eventClass = 67");
  CHECK(CheckCode(only, "ApiCalls(\"cudaLaunchKernel\").Count() == 41") == 0);
}

TEST_CASE("a device is the one that the process knew by that number") {
  const Scratch scratch;
  const std::string second_gpu =
      "CREATE TEMP TABLE other AS SELECT * FROM TARGET_INFO_GPU; UPDATE TARGET_INFO_GPU SET id = 1;"
      "UPDATE other SET name = 'Display card', cuDevice = NULL;"
      "INSERT INTO TARGET_INFO_GPU SELECT * FROM other;";
  for (const char* map :
       {"UPDATE TARGET_INFO_CUDA_DEVICE SET gpuId = 1; UPDATE TARGET_INFO_GPU SET cuDevice = id",
        "DROP TABLE TARGET_INFO_CUDA_DEVICE"}) {
    const std::string out = Gpuprof({"stats", Altered(second_gpu + map), "-r", "gpu_busy"}).out;
    CHECK_HAS(out, "NVIDIA H100 80GB HBM3 (0)");
  }
}

TEST_CASE("columns and tables may come and go") {
  const Scratch scratch;
  const std::string older = Altered(
      "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN mangledName; ALTER TABLE "
      "CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN greenContextId;"
      "ALTER TABLE NVTX_EVENTS DROP COLUMN textId; ALTER TABLE NVTX_EVENTS ADD COLUMN novelty; "
      "DROP TABLE TARGET_INFO_GPU");
  CHECK(CheckCode(older, "Kernels(\"scale\").In(\"step\").Count() == 40") == 0);
}

TEST_CASE("a database that is no export, or is damaged, gets a clear error") {
  const Scratch scratch;
  CHECK_HAS(Gpuprof({"stats", Altered("DROP TABLE StringIds")}).err, "not an nsys export");
  CHECK_HAS(
      Gpuprof({"stats", Altered("ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN start")}).err,
      "no column start");
  CHECK_HAS(
      Gpuprof({"stats", Altered("ALTER TABLE NVTX_EVENTS ADD COLUMN bomb AS (zeroblob(1e9))")}).err,
      "computed columns");
  CHECK(CheckCode(
            Altered("DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE r(start) AS "
                    "(SELECT 1 UNION ALL SELECT 1 FROM r) SELECT start, 59 eventType FROM r"),
            "Ranges().Count() == 0") == 3);
  WriteFile("cut.sqlite", ReadFile(kKnown).substr(0, 100000));
  CHECK_HAS(Gpuprof({"stats", "cut.sqlite"}).err, "cut or damaged");
}

TEST_CASE("an nsys export with its payloads as JSON gives the sizes of collectives") {
  const Scratch scratch;
  // The payload is as nsys 2025.3 prints it.
  const Table table = MustTabulate(MustLoad(Altered(R"(
      INSERT INTO NVTX_EVENTS(start, end, eventType, text, globalTid, domainId, jsonText) VALUES
        (1, NULL, 75, 'NCCL', 281508329818052, 1, NULL),
        (2, 3, 59, 'ncclAllReduce', 281508329818052, 1, NULL),
        (4, 5, 59, 'ncclBroadcast', 281508329818052, 1,
         '{"NCCL communicator ID":43707,"Message size [bytes]":4096,"Root":1}'))")),
                                   "collective_sum");
  CHECK(At(table, "Broadcast", "Bytes (B)") == "4096");
  CHECK(At(table, "AllReduce", "Bytes (B)").empty());
}

}  // namespace
}  // namespace gpuprof::testing
