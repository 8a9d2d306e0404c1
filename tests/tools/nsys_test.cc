// nsys's own tables, for real captures. GPUPROF_NSYS_CAPTURES may name a folder with more, laid out
// as tests/data/nsys is.

#include <filesystem>

#include "lib/base/environment.h"
#include "lib/convert/sqlite.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

namespace fs = std::filesystem;
constexpr char kKnown[] = GPUPROF_TEST_DATA "/nsys/known.sqlite";

// A copy of known.sqlite after `sql`.
std::string Altered(const std::string& sql) {
  WriteFile("altered.sqlite", ReadFile(kKnown));
  impl::Database database("altered.sqlite", "", true);
  database.Execute(sql);
  REQUIRE_OK(database.status());
  return "altered.sqlite";
}

int CheckCode(const std::string& path, const std::string& expectation) {
  return Gpuprof({"check", path, "-e", expectation}).code;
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
  CHECK(CheckCode(Altered("CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start)"),
                  "Kernels().Count() == 41") == 3);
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

}  // namespace
}  // namespace gpuprof::testing
