// Spellings and habits that people bring from other tools.

#include <sys/stat.h>

#include <string>
#include <vector>

#include "lib/base/misspelt_variables.h"
#include "lib/base/names.h"
#include "lib/base/units.h"
#include "lib/record/session/option_variables.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("sizes, times and counts take their usual spellings") {
  CHECK(impl::ParseNanoseconds("5m") == 300000000000);
  CHECK(impl::ParseNanoseconds("10sec") == 10000000000);
  CHECK(impl::ParseNanoseconds("2 Hours") == 7200000000000);
  CHECK(impl::ParseNanoseconds("5ms") == 5000000);
  CHECK(impl::ParseBytes("1Gi") == 1 << 30);
  CHECK(impl::ParseBytes("1e6") == 1000000);
  CHECK(impl::ParseCount("1e6") == 1000000);
  CHECK(impl::ParseCount("2.5e3") == 2500);
  for (const char* bad : {"1e-1", "1e", "e1", "-1e3", "1e19", "1e999"})
    CHECK_FALSE(impl::ParseCount(bad));
  for (const char* bad : {"5mm", "5m|min", "5|"}) CHECK_FALSE(impl::ParseNanoseconds(bad));
  CHECK(impl::ParseSwitch(" On") == true);
  CHECK_FALSE(impl::ParseSwitch(""));
}

TEST_CASE("a glob matches a range as it is printed, with its domain") {
  for (const char* glob : {"CCCL*", "CCCL:*Sort", "cub::*", "CCCL:cub::DeviceRadixSort"})
    CHECK(impl::RangeMatches(glob, "CCCL", "cub::DeviceRadixSort"));
  CHECK_FALSE(impl::RangeMatches("CCCL", "CCCL", "cub::DeviceRadixSort"));
  CHECK_FALSE(impl::RangeMatches("?step", "", "step"));
}

std::vector<std::string> WarningsOn(const std::string& entry) {
  const char* environment[] = {"PATH=/bin", entry.c_str(), nullptr};
  return impl::MisspeltVariableWarnings(environment, impl::OptionVariables());
}

TEST_CASE("a misspelt variable draws a warning, and no other does") {
  CHECK_HAS(WarningsOn("GPUPROF_OUPUT=x").at(0), "Did you mean \"GPUPROF_OUTPUT\"?");
  CHECK_HAS(WarningsOn("gpuprof_um=0").at(0), "Did you mean \"GPUPROF_UM\"?");
  CHECK_HAS(WarningsOn("GPUPROF_UPDATE_BASELINES=1").at(0), "\"GPUPROF_UPDATE_BASELINE\"?");
  CHECK_LACKS(WarningsOn("GPUPROF_XYZZY=1").at(0), "Did you mean");
  for (const char* fine :
       {"GPUPROF=0", "GPUPROF_OUPUT=", "gpuprof_ROOT=/opt", "GPUPROF_BUILD_DIR=b",
        "GPUPROF_READ_LIMIT=1G", "GPUPROF_REQUIRE_GPU=1", "GPUPROFILE=1"})
    CHECK(WarningsOn(fine).empty());

  // A row that is in neither of the table's lists would be called a typo.
  const std::string table = ReadFile(GPUPROF_TEST_DATA "/../../lib/record/session/option_table.h");
  std::size_t rows = 0;
  for (auto at = table.find("\"GPUPROF"); at != std::string::npos; ++rows) {
    const std::size_t end = table.find('"', at + 1);
    const std::string variable = table.substr(at + 1, end - at - 1);
    CAPTURE(variable);
    CHECK(WarningsOn(variable + "=1").empty());
    at = table.find("\"GPUPROF", end);
  }
  CHECK(rows > 15);

  const Finished warned = Run({"GPUPROF_READLIMIT=1", Built("bin/gpuprof"), "stats", kKnown});
  CHECK(warned.code == 0);
  CHECK_HAS(warned.err, "GPUPROF_READLIMIT is not one of gpuprof's variables");
}

mode_t PermissionsOf(const char* path) {
  struct stat facts {};
  REQUIRE(stat(path, &facts) == 0);
  return facts.st_mode & 0777;
}

TEST_CASE("only traces are private, and outputs follow their names") {
  const Scratch scratch;
  const mode_t before = umask(027);
  Save(Step({{"a", 100}}), "t.gpuprof");
  const std::string one = "Kernels().Count() == 1";
  CHECK(Gpuprof({"stats", "t.gpuprof", "-r", "cuda_gpu_kern_sum", "-o", "X.CSV"}).code == 0);
  CHECK(Gpuprof({"check", "t.gpuprof", "-e", one, "--junit", "j.xml", "--baseline", "b",
                 "--update-baseline"})
            .code == 0);
  CHECK(Gpuprof({"export", "t.gpuprof", "-o", "t.sqlite"}).code == 0);
  CHECK_HAS(ReadFile("X.CSV"), "Time (%),Total Time (ns),");
  for (const char* shared : {"X.CSV", "j.xml", "b"}) CHECK(PermissionsOf(shared) == 0640);
  for (const char* trace : {"t.gpuprof", "t.sqlite"}) CHECK(PermissionsOf(trace) == 0600);
  chmod("X.CSV", 0604);
  CHECK(Gpuprof({"stats", "t.gpuprof", "-o", "X.CSV"}).code == 0);
  CHECK(PermissionsOf("X.CSV") == 0604);
  umask(before);

  const std::vector<std::string> files = scratch.Files();
  for (const char* trace : {"t.gpuprof", "absent.gpuprof"}) {
    const Finished piped = Gpuprof({"check", trace, "-e", one, "--junit", "-"});
    CHECK(piped.out.rfind("<?xml") == 0);
    CHECK(piped.out.substr(piped.out.rfind('<')) == "</testsuites>\n");
    CHECK_FALSE(piped.err.empty());
  }
  CHECK(scratch.Files() == files);
}

}  // namespace
}  // namespace gpuprof::testing
