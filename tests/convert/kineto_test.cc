// torch.profiler's JSON. tests/python/test_imports.py compares whole tables with Python's reading.

#include <fcntl.h>

#include <filesystem>

#include "lib/convert/imported_process.h"
#include "lib/convert/json_mender.h"
#include "lib/convert/json_stream.h"
#include "lib/convert/kineto_import.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kTorchTrace[] = GPUPROF_TEST_DATA "/imports/torch.json.gz";
constexpr char kOldKinetoTrace[] = GPUPROF_TEST_DATA "/imports/old_kineto.json";

std::string Gzipped(const std::string& text) {
  WriteFile("plain", text);
  return Run({"gzip", "-nc", "plain"}).out;
}

Result<Trace> LoadText(const std::string& text) {
  WriteFile("trace.json", text);
  return Load({"trace.json"});
}

Trace MustLoadText(const std::string& text) {
  WriteFile("trace.json", text);
  return MustLoad("trace.json");
}

std::string KinetoKernel(const std::string& fields = R"("ts": 5, "dur": 2)") {
  return R"({"ph": "X", "cat": "kernel", "name": "k", )" + fields + "}";
}

TEST_CASE("a real torch.profiler trace has the records that Python finds in it", "[imports]") {
  const Scratch scratch;
  const std::string text = Run({"gzip", "-dc", kTorchTrace}).out;
  const std::string joined = Gzipped(text.substr(0, 70000)) + Gzipped(text.substr(70000));
  for (const std::string& bytes : {ReadFile(kTorchTrace), text, "\xEF\xBB\xBF" + text, joined,
                                   joined + std::string(100, '\0')}) {
    const Trace trace = MustLoadText(bytes);
    GPUPROF_CHECK(trace, Kernels().Count() == 60 && Kernels().TotalTime() == 371940ns &&
                             Copies().Count() == 6 && Copies().Bytes() == 589836 &&
                             Memsets().Bytes() == 3 * 152 && Ranges().Count() == 348 + 15);
    // The backward pass is on another thread.
    GPUPROF_CHECK(trace, Kernels().Each("ProfilerStep#*").Count() == 20);
  }
}

TEST_CASE("every command takes a torch.profiler trace, also from a pipe or a folder", "[imports]") {
  const Scratch scratch;
  CHECK_HAS(Gpuprof({"stats", kTorchTrace, "--width", "0"}).out,
            "python3, process 648, NVIDIA H100 80GB HBM3");
  CHECK(Gpuprof({"timeline", kTorchTrace}).code == 0);
  CHECK(Gpuprof({"diff", kTorchTrace, kTorchTrace}).code == 0);
  CHECK_HAS(Gpuprof({"dump", kTorchTrace}).out, "\"pageable\"");
  for (const std::string name : {"again.gpuprof", "again.sqlite"}) {
    REQUIRE(Gpuprof({"export", kTorchTrace, "-o", name}).code == 0);
    CHECK(CheckCode(name, "Kernels().Count() == 60") == 0);
  }
  CHECK(Run({"sh", "-c", "cat \"$1\" | \"$0\" check /dev/stdin -e 'Kernels().Count() == 60'",
             Built("bin/gpuprof"), kTorchTrace})
            .code == 0);

  std::filesystem::create_directory("job");
  std::filesystem::copy(kTorchTrace, "job");
  WriteFile("job/config.json", R"({"schemaVersion": 2})");
  REQUIRE(Gpuprof({"export", kTorchTrace, "-o", "job/chrome.json"}).code == 0);
  CHECK(CheckCode("job", "Kernels().Count() == 60") == 0);
  CHECK_HAS(Load({"job/chrome.json"}).status(), "is not a gpuprof trace");
}

TEST_CASE("copies of a torch.profiler trace count once, or else leave doubt", "[imports]") {
  const Scratch scratch;
  const std::string text = Run({"gzip", "-dc", kTorchTrace}).out;
  std::filesystem::create_directory("job");
  std::filesystem::copy(kTorchTrace, "job");
  WriteFile("job/torch.json", text);
  CHECK(Outcome(MustLoad("job"), Kernels().Count() == 60) == "passed");

  WriteFile("job/torch.json", text + "\n");
  CHECK(Outcome(MustLoad("job"), Kernels().Count() > 60) == "inconclusive");
  CHECK_HAS(CoverageOf(MustLoad("job")), "the same recording of process 648");

  // Ranks of a large job may differ only after a long header.
  const std::string header = "{\"traceEvents\":" + std::string(200000, ' ') + "[";
  WriteFile("a.json", header + KinetoKernel(R"("ts": 5, "dur": 2)") + "]}");
  WriteFile("b.json", header + KinetoKernel(R"("ts": 5, "dur": 3)") + "]}");
  CHECK(Outcome(*Load({"a.json", "b.json"}), Kernels().TotalTime() == 5us) == "passed");
}

TEST_CASE("the categories, ids and threads of old releases of Kineto are understood", "[imports]") {
  const Trace trace = MustLoad(kOldKinetoTrace);
  for (const Expectation& expected : std::vector<Expectation>{
           Kernels("mul").In("ProfilerStep#1").TotalTime() == 200us,
           Kernels().OnStream(20).Count() == 1,
           Copies(Direction::kDeviceToHost).In("ProfilerStep#1").Bytes() == 4096,
           Memsets().Bytes() == 512, ApiCalls("cudaLaunchKernel").Count() == 3,
           // The copy is to pinned memory.
           Syncs().Count() == 0}) {
    GPUPROF_CHECK(trace, expected);
  }
  const Table launches = MustTabulate(trace, "cuda_gpu_trace");
  CHECK(At(launches, "120000", "GrdY") == "2");
  CHECK(At(launches, "120000", "Device") == "Tesla V100 (0)");
  CHECK(ColumnOf(MustTabulate(trace, "rank_sum"), "Rank").at(0) == "1");
}

TEST_CASE("times keep every nanosecond, however they are written", "[imports]") {
  using impl::JsonScalar;
  CHECK(JsonScalar("1712345678901234.567").Thousandfold() == 1712345678901234567);
  CHECK(JsonScalar(std::int64_t{1712345678901234}).Thousandfold() == 1712345678901234000);
  CHECK(JsonScalar("1.3119999999").Thousandfold() == 1312);
  CHECK(JsonScalar("2,5").Thousandfold() == 2500);
  CHECK(JsonScalar("1.5e3").Thousandfold() == 1500000);
  CHECK(JsonScalar("-0.25").Thousandfold() == -250);
  CHECK(JsonScalar("4096.0").Integer() == 4096);
  for (const char* text : {"", "N/A", "nan", "1e300", "9223372036854775807"})
    CHECK_FALSE(JsonScalar(text).Thousandfold());

  const Scratch scratch;
  const std::string events = KinetoKernel(R"("ts": 0, "dur": "1.25")") + "," +
                             KinetoKernel(R"("ts": "7345307580453.225", "dur": 2)");
  const std::string base = R"("baseTimeNanoseconds": 1790857026000000000)";
  const std::string listed = "\"traceEvents\": [" + events + "]";
  for (const std::string& text :
       {"[" + events + "]", "{" + base + "," + listed + "}", "{" + listed + "," + base + "}"}) {
    const Table table = MustTabulate(MustLoadText(text), "cuda_gpu_trace");
    CHECK(ColumnOf(table, "Start (ns)") == std::vector<std::string>{"0", "7345307580453225"});
    CHECK(ColumnOf(table, "Duration (ns)") == std::vector<std::string>{"1250", "2000"});
  }

  // Ranks whose bases differ share one clock.
  WriteFile("a.json", R"({"baseTimeNanoseconds": 1790000000000000000, "traceEvents": [)" +
                          KinetoKernel(R"("ts": 9, "dur": 1)") + "]}");
  WriteFile("b.json", "[" + KinetoKernel(R"("ts": 1790000000000010, "dur": 2)") + "]");
  CHECK(At(MustTabulate(*Load({"a.json", "b.json"}), "cuda_gpu_trace"), "1000", "Duration (ns)") ==
        "2000");
}

TEST_CASE("what torch.profiler does not record is off or unknown, not zero", "[imports]") {
  const Scratch scratch;
  const Trace real = MustLoad(kTorchTrace);
  for (const Expectation& unknown : std::vector<Expectation>{
           Migrations().Count() == 0, Allocations().Count() == 0,
           ApiCalls("cudaSetDevice").Count() == 0, ApiCalls("cuMemAlloc").Count() == 0,
           ApiCalls("cudaLaunchKernel").Failed().Count() == 0}) {
    CHECK(Outcome(real, unknown) == "inconclusive");
  }

  const Trace cpu_only = MustLoadText(
      R"([{"name": "add", "ph": "X", "ts": 1.5, "dur": 2, "tid": 1, "pid": "CPU functions"}])");
  CHECK(Outcome(cpu_only, Ranges("add").Count() == 1) == "passed");
  CHECK(StateOf(cpu_only, Source::kKernels) == "off");

  const Trace vague =
      MustLoadText("[" + KinetoKernel(R"("ts": 5)") +
                   R"(, {"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy", "ts": 1, "dur": 1}])");
  CHECK(Outcome(vague, Kernels().TotalTime() == 0ns) == "inconclusive");
  CHECK(Outcome(vague, Copies().Bytes() == 0) == "inconclusive");
  CHECK_HAS(CoverageOf(vague), "the file that was imported does not give their size");
  CHECK_LACKS(Check(vague, Copies().Bytes() == 0), "0  [CUDA memcpy");
  CHECK(StateOf(vague, Source::kMemsets) == "off");
  CHECK(StateOf(vague, Source::kRanges) == "off");

  const Trace lossy =
      MustLoadText("{\"traceEvents\": [" + KinetoKernel() +
                   R"(], "WARNING": ["Exceeded max GPU buffer count - terminating tracing"]})");
  CHECK(StateOf(lossy, Source::kKernels) == "partial");

  const Trace merged = MustLoadText(R"([{"ph": "X", "cat": "cpu_op", "pid": 1, "ts": 1, "dur": 1},
                                        {"ph": "X", "cat": "cpu_op", "pid": 2, "ts": 1, "dur": 1}])");
  CHECK_HAS(CoverageOf(merged), "holds several processes");
  CHECK_HAS(LoadText(R"({"traceEvents": [{"ph": "X", "cat": "v8", "ts": 1}]})").status(),
            "not from torch.profiler");
}

TEST_CASE("torch.profiler's syncs, results and memset values are not made up", "[imports]") {
  const Scratch scratch;
  // The file has 7 calls that synchronize, and no cuda_sync event.
  const Trace real = MustLoad(kTorchTrace);
  CHECK(StateOf(real, Source::kSyncs) == "off");
  CHECK(Outcome(real, Syncs().Count() >= 7) == "passed");
  const std::string lines = Gpuprof({"dump", kTorchTrace}).out;
  for (const std::string field : {"\"result\":", "\"value\":"}) {
    CHECK_HAS(lines, field + "null");
    CHECK(lines.find(field + "0") == std::string::npos);
  }
  const Trace with_syncs = MustLoadText(R"([
      {"ph": "X", "cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "ts": 1, "dur": 3},
      {"ph": "X", "cat": "cuda_sync", "name": "Context Sync", "ts": 2, "dur": 1}])");
  CHECK(StateOf(with_syncs, Source::kSyncs) == "complete");
}

TEST_CASE("a cut or damaged torch.profiler trace gives lower bounds", "[imports]") {
  const Scratch scratch;
  const std::string packed = ReadFile(kTorchTrace);
  const std::string text = Run({"gzip", "-dc", kTorchTrace}).out;
  for (const std::string& whole : {packed, text}) {
    for (const std::size_t tenths : {2U, 5U, 8U, 9U}) {
      CAPTURE(whole.size(), tenths);
      const Trace cut = MustLoadText(whole.substr(0, whole.size() * tenths / 10));
      CHECK_HAS(CoverageOf(cut), "is cut short");
      CHECK(Outcome(cut, Kernels().Count() <= 60) == "inconclusive");
      CHECK(Outcome(cut, Ranges().Count() > 10) == "passed");
    }
  }
  CHECK_HAS(CoverageOf(MustLoadText(packed.substr(0, packed.size() - 4))), "is cut short");
  CHECK_HAS(LoadText(text.substr(0, 300)).status(), "is cut short, before its first record");
  CHECK_HAS(CoverageOf(MustLoadText("[" + KinetoKernel() + "} " + KinetoKernel() + "]")),
            "stops being JSON");

  std::string altered = packed;
  altered[altered.size() - 6] ^= 1;
  CHECK(Outcome(MustLoadText(altered), Ranges().Count() > 10) == "inconclusive");
}

TEST_CASE("a torch.profiler trace of HIP is refused", "[imports]") {
  const Scratch scratch;
  const Result<Trace> trace = LoadText(R"([
      {"ph": "X", "cat": "cuda_runtime", "name": "hipDeviceSynchronize", "ts": 1, "dur": 3}])");
  CHECK_HAS(trace.status(), "has HIP's calls");
}

TEST_CASE("Kineto's slips are mended, wherever a block ends", "[imports]") {
  const std::string text =
      "{\"a\": inf, \"b\": N/A,\"c\": , \"d\": [-1.5, true, -nan,],\n"
      " \"e\": \"x\ty \\\" C:\\dir \xC3\xA9 \xFF \xE2\x82\", \"f\":}";
  for (std::size_t cut = 1; cut < text.size(); ++cut) {
    impl::JsonMender mender;
    std::string mended;
    for (const std::string& block : {text.substr(0, cut), text.substr(cut), std::string()})
      mender.Mend(block, mended);
    CHECK(mended ==
          "{\"a\":null ,\"b\":null ,\"c\":null,\"d\":[-1.5 ,true ,null ],"
          "\"e\":\"x\\u0009y \\\" C:\\\\dir \xC3\xA9 \\\\xFF \\\\xE2\\\\x82\",\"f\":null}");
  }
}

TEST_CASE("a name with bare quotes or backslashes does not hide what follows", "[imports]") {
  const Scratch scratch;
  const Trace trace = MustLoadText(R"([
  {
    "ph": "X", "cat": "python_function", "name": "torch\utils\x.py", "pid": 1, "tid": 1,
    "ts": 1, "dur": 9
  },
  {
    "ph": "X", "cat": "user_annotation", "name": "{"a": "b", \"c\": 1} \u00e9", "pid": 1, "tid": 1,
    "ts": 2, "dur": 1
  },)" + KinetoKernel() + "]");
  CHECK(StateOf(trace, Source::kKernels) == "complete");
  CHECK(ColumnOf(MustTabulate(trace, "nvtx_sum"), "Range").at(0) ==
        ":{\"a\": \"b\", \"c\": 1} \xC3\xA9");
}

TEST_CASE("JSON cannot take work or memory out of proportion to its size", "[imports]") {
  const Scratch scratch;
  const std::string start = "[" + KinetoKernel() + ",";
  CHECK_HAS(LoadText(start + std::string(100000, '[')).status(), "nests more than 64 deep");
  CHECK_HAS(LoadText(start + '"' + std::string(5 << 20, 'x') + "\"]").status(), "holds a value of");

  std::string bomb = Gzipped(start);
  const std::string spaces = Gzipped(std::string(1 << 20, ' '));
  for (int i = 0; i < 1000; ++i) bomb += spaces;
  CHECK_HAS(LoadText(bomb).status(), "unpacks to more than 256 times its size");

  // As after other files that have used up GPUPROF_READ_LIMIT.
  impl::Allowance memory = impl::AllowanceForImports();
  memory.Charge(*impl::ReadLimit() + impl::kWorkingRoomBytes);
  const auto file = impl::File::Open(kTorchTrace, O_RDONLY);
  CHECK_THROWS_WITH(impl::ImportKineto(**file, *(*file)->ReadAll(100), 1, memory),
                    Catch::Matchers::StartsWith("Converting these traces would take more than"));
}

}  // namespace
}  // namespace gpuprof::testing
