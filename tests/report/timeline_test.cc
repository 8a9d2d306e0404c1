#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("timeline draws each record where it belongs") {
  const Scratch scratch;
  Synthetic t;  // 79 columns of 1 us
  t.Range("step", 0, 79000);
  t.Kernel("gemm", 10, 10000, 20000);
  t.Kernel("tiny", 30, 30100, 30200).shape.stream = 8;
  t.Copy(2, 1, 50, 40000, 43000);
  t.window.sources &= ~impl::kUmSources;
  Save(t, "t");
  const std::string out = Gpuprof({"timeline", "t", "--width", "100"}).out;
  const auto lane = [](std::size_t from, const std::string& cells) {
    return "|" + std::string(from, ' ') + cells + std::string(79 - from - cells.size(), ' ') + "|";
  };
  CHECK_HAS(out, "GPU 0 stream 7     " + lane(10, "AAAAAAAAAA"));
  CHECK_HAS(out, "GPU 0 stream 8     " + lane(30, "b"));
  CHECK_HAS(out, "copies             " + lane(40, "<<<"));
  CHECK_HAS(out, "migrations          off");
  CHECK_HAS(out, "A  kernel gemm");
  CHECK_HAS(Gpuprof({"timeline", "t", "--width", "100", "--time", "10us/20us"}).out,
            lane(0, std::string(79, 'A')));
  CHECK_HAS(Gpuprof({"timeline", "t", "--range", "step/1"}).err, "occurred 1 time");

  const auto on_terminal = [](const char* variable) {
    return Run({variable, "TERM=xterm", "script", "-qec", Built("bin/gpuprof") + " timeline t",
                "/dev/null"})
        .out;
  };
  CHECK_HAS(on_terminal("NO_COLOR="), "\033[3");
  CHECK_LACKS(on_terminal("NO_COLOR=1"), "\033[3");
  CHECK(out.find('\033') == std::string::npos);
}

TEST_CASE("timeline draws copies that overlap, the host's waits and streams' names") {
  const Scratch scratch;
  Synthetic t;  // 79 columns of 1 us
  t.process.streams = {{7, {}, false, "decode"}};
  t.Range("step", 0, 1000);
  t.Kernel("warm", 10, 200, 900);
  t.Range("step", 100000, 179000);
  t.Kernel("gemm", 100010, 101000, 102000);
  t.Copy(1, 1, 100030, 110000, 114000);
  t.Copy(1, 1, 100050, 113000, 115000);
  t.Copy(2, 1, 100070, 112000, 115000);
  t.Call("cudaDeviceSynchronize_v3020", 105000).row.end = Synthetic::kOrigin + 115000;
  Save(t, "t");
  const std::string out =
      Gpuprof({"timeline", "t", "--width", "100", "--range", "step", "--skip", "1"}).out;
  // The copies may be of pageable memory.
  CHECK_HAS(out, "host waits         |?    ~~~~~~~~~~ ");
  CHECK_HAS(out, "GPU 0 decode       | A ");
  CHECK_HAS(out, "copies to GPU      |          >>>> ");
  CHECK_HAS(out, "  at once          |             >> ");
  CHECK_HAS(out, "copies to host     |            <<< ");
  CHECK_LACKS(out, "warm");
}

TEST_CASE("timeline draws an allocation as address against time") {
  const Scratch scratch;
  Synthetic t;
  t.Label("state", 0x10000, 8192, 0);
  t.Um(impl::kUmToDevice, 0x10000, 8192, 1000, 2000);
  t.Um(impl::kUmToHost, 0x11000, 4096, 11000, 12000);
  t.Um(impl::kUmToHost, 0x10000, 4096, 25000, 26000);
  Save(t, "t");
  const std::string out = Gpuprof({"timeline", "t", "--memory", "state", "--width", "40"}).out;
  CHECK_HAS(out,
            "+4 KiB       |>#########<..............|\n+0 B         |>#######################<|");
  CHECK_HAS(Gpuprof({"timeline", "t", "--memory", "stat"}).err, "Did you mean \"state\"?");
}

}  // namespace
}  // namespace gpuprof::testing
