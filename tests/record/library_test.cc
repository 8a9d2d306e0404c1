// What the command can do, through the sealed archive and with no other library linked.

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kNsysExport[] = GPUPROF_TEST_DATA "/nsys/known.sqlite";

TEST_CASE("the library reads an nsys export, and loads SQLite only then") {
  CHECK(dlopen("libsqlite3.so.0", RTLD_LAZY | RTLD_NOLOAD) == nullptr);
  const Table kernels = MustTabulate(Load({kNsysExport}).value(), "cuda_gpu_kern_sum");
  CheckSameAsNsys(Render(kernels, {Format::kCsv}),
                  ReadFile(GPUPROF_TEST_DATA "/nsys/expected/known/cuda_gpu_kern_sum.csv"));
}

TEST_CASE("the library exports what the command does") {
  const Scratch scratch;
  const Trace trace = Load({kNsysExport}).value();
  for (const std::string extension : {".pftrace", ".json", ".sqlite"}) {
    REQUIRE_OK(Export(trace, "ours" + extension, Filter().OnDevice(0)));
    CHECK(Gpuprof({"export", kNsysExport, "--device", "0", "-o", "theirs" + extension}).code == 0);
    const bool same = ReadFile("ours" + extension) == ReadFile("theirs" + extension);
    CHECK(same);
  }
  CHECK(Export(trace, "t.txt").code() == StatusCode::kInvalidArgument);
  CHECK(Export(trace, "absent/t.json").code() == StatusCode::kFileError);
  CHECK_FALSE(Export(Trace(), "t.json").ok());
  CHECK(scratch.Files().size() == 6);
}

TEST_CASE("the library parses expectations, and one that it cannot never passes") {
  const Trace trace = Load({kNsysExport}).value();
  const auto outcome = [&](const char* text) { return Outcome(trace, *ParseExpectation(text)); };
  CHECK(outcome("Kernels().Count() > 0") == "passed");
  CHECK(outcome("# a budget\nKernels().Count() > 0\nCopies().Count() > 0\n") == "passed");
  CHECK(outcome("Kernels().Count() > 0\nCopies().Count() == 0\n") == "failed");
  for (const char* bad : {"Kernel().Count() > 0", "# nothing"}) {
    const Result<Expectation> parsed = ParseExpectation(bad);
    CHECK(parsed.status().code() == StatusCode::kInvalidArgument);
    CHECK_FALSE(Check(trace, *parsed).passed());
    CHECK_FALSE(Check(trace, !*parsed).passed());
    CHECK_THROWS_AS(parsed.value(), std::runtime_error);
  }
}

TEST_CASE("the library compares traces as the command does") {
  const Trace trace = Load({kNsysExport}).value();
  DiffOptions options;
  options.threshold_percent = 10;
  const Comparison same = Diff(trace, trace, options).value();
  CHECK(same.outcome == Comparison::Outcome::kNoRegression);
  CHECK_HAS(Gpuprof({"diff", kNsysExport, kNsysExport, "--threshold", "10", "-f", "csv"}).out,
            Render(same.table, {Format::kCsv}));
  CHECK(Diff(trace, Trace(), options)->outcome == Comparison::Outcome::kInconclusive);

  options.filter.In("no such range");
  const Result<Comparison> mistaken = Diff(trace, trace, options);
  CHECK(mistaken.status().code() == StatusCode::kInvalidArgument);
  CHECK(mistaken->outcome == Comparison::Outcome::kInconclusive);
}

}  // namespace
}  // namespace gpuprof::testing
