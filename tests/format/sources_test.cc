#include "lib/format/sources.h"

#include "absl/strings/ascii.h"
#include "gpuprof.pb.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("each source has the number that the format gives its key") {
  for (const impl::SourceRow& row : impl::kSourceTable) {
    CHECK(format::Source_Name(static_cast<int>(row.source)) ==
          "SOURCE_" + absl::AsciiStrToUpper(row.key));
  }
}

TEST_CASE("a source that a trace does not claim is off, with the way to turn it on") {
  for (const impl::SourceRow& row : impl::kSourceTable) {
    CAPTURE(row.key);
    Synthetic t;
    t.window.sources &= ~impl::Bit(row.source);
    t.window.Add({impl::kAllSources, CoverageState::kPartial, "Records were lost."});
    const SourceCoverage coverage = CoverageOf(t.Build()).Of(row.source);
    CHECK(coverage.state == CoverageState::kOff);
    CHECK(coverage.remedy == row.turn_on);
  }
}

TEST_CASE("a window with too many gaps to list is not complete") {
  Synthetic t;
  t.window.gaps.assign(9, {impl::kAllSources, CoverageState::kComplete, std::string(1 << 20, 'a')});
  t.window.gaps.push_back({impl::kGpuWork, CoverageState::kPartial, std::string(1 << 20, 'b')});
  CHECK(Outcome(t.Build(), Kernels().Count() == 0) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
