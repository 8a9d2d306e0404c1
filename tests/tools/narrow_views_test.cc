// What the commands say of a device, an instance or a source that is seldom asked for.

#include <gpuprof/summary.h>

#include <cstdint>
#include <string>

#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("the overview blames nothing for a device that was never used", "[narrow views]") {
  const Trace trace = Step({{"k", 100}}).Build();
  CHECK_HAS(MustTabulate(trace, "overview", Filter().OnDevice(0)), "Limited by");
  const Table absent = MustTabulate(trace, "overview", Filter().OnDevice(3));
  CHECK(absent.rows.empty());
  CHECK_HAS(absent, "no record of device 3");
  CHECK_LACKS(absent, "Limited by");
  CHECK_LACKS(absent, "Nothing stands out");
}

TEST_CASE("the timeline says that one instance cannot also be skipped to", "[narrow views]") {
  const Scratch scratch;
  Save(Step({{"k", 100}}), "t.gpuprof");
  const Finished both = Gpuprof({"timeline", "t.gpuprof", "--range", "step/0", "--skip", "1"});
  CHECK(both.code == 2);
  CHECK_HAS(both.err, "\"step/0\" names one instance");
  CHECK_HAS(Gpuprof({"timeline", "t.gpuprof", "--range", "stop/0", "--skip", "1"}).err,
            "No range matches");
}

TEST_CASE("the viewers' formats show OS calls on their threads", "[narrow views]") {
  const Scratch scratch;
  Synthetic t = Step({{"k", 100}});
  Synthetic::Entry& sleep = t.Call("nanosleep", 2000, 5);
  sleep.kind = impl::Kind::kOsCall;
  sleep.row.end = sleep.row.start + 7000;
  REQUIRE_OK(Export(t.Build(), "t.json"));
  REQUIRE_OK(Export(t.Build(), "t.pftrace"));
  CHECK_HAS(ReadFile("t.json"), R"("ts":2.000,"dur":7.000,"cat":"os_call","name":"nanosleep")");
  CHECK_HAS(ReadFile("t.pftrace"), "thread 5 / OS calls");
  CHECK_HAS(ReadFile("t.pftrace"), "nanosleep");
}

TEST_CASE("dump gives the work that a range declared, and null where it did not",
          "[narrow views]") {
  const Scratch scratch;
  Synthetic t;
  const impl::Row range = t.Range("triad", 0, 900).row;
  impl::Shape bytes;
  bytes.type = impl::kDeclaredBytes;
  for (const std::uint64_t amount : {1000U, 24U}) {
    t.entries.push_back(
        {impl::Kind::kDeclaredWork, bytes, {range.start, range.start, 0, range.id, amount}, ""});
  }
  t.Range("inner", 100, 200);
  Save(t, "t.gpuprof");
  const std::string lines = Gpuprof({"dump", "t.gpuprof"}).out;
  CHECK_HAS(lines, R"("declared_bytes":1024,"declared_flops":null})");
  CHECK_HAS(lines, R"("declared_bytes":null,"declared_flops":null})");
}

}  // namespace
}  // namespace gpuprof::testing
