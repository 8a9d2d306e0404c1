#include <cstdlib>
#include <string>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a misspelt variable is named once, and recording goes on") {
  const Scratch scratch;
  setenv("GPUPROF_DEADLIN", "1s", 1);
  const Finished linked = InChild([] {
    standin::Install();
    for (int i = 0; i < 2; ++i) {
      if (!Check(Profile([] { Launch(1); }), Kernels().Count() == 1).passed()) std::exit(1);
    }
  });
  const Finished run = RunProgram({"-q"});
  for (const Finished& finished : {linked, run}) {
    CHECK(finished.code == 0);
    CHECK_HAS(finished.err, "Did you mean \"GPUPROF_DEADLINE\"?");
    CHECK(finished.err.find("Did you mean") == finished.err.rfind("Did you mean"));
  }
}

}  // namespace
}  // namespace gpuprof::testing
