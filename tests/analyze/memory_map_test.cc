#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::kUmToDevice;

TEST_CASE("a Unified Memory event goes only to kernels on its own device") {
  Synthetic t;
  t.Range("first", 0, 100);
  t.Kernel("on_0", 10, 1000, 2000);
  t.Range("second", 200, 300);
  t.Kernel("on_1", 210, 1000, 2000).shape.device = 1;
  t.Um(kUmToDevice, 0x10000, 4096, 1500, 1510).shape.device = 1;
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Migrations().In("first").Bytes() == 0);
  GPUPROF_CHECK(trace, Migrations().In("second").Bytes() == 4096);
  CHECK(ColumnOf(MustTabulate(trace, "um_kern_sum"), "Kernel") == std::vector<std::string>{"on_1"});
}

}  // namespace
}  // namespace gpuprof::testing
