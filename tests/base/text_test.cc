#include "lib/base/text.h"

#include "lib/base/names.h"
#include "lib/base/units.h"
#include "tests/support/testing.h"

namespace gpuprof::impl {
namespace {

TEST_CASE("printable text has no control character or broken UTF-8") {
  // NOLINTNEXTLINE(misc-misleading-bidirectional)
  const std::string hostile("a\0b\n\x1B[1m\xFF\\\u00E9\u202E", 15);
  CHECK(Printable(hostile) == "a\\x00b\\n\\x1B[1m\\xFF\\\\\u00E9\\xE2\\x80\\xAE");
  CHECK(Printable("\xC0\xAF\xED\xA0\x80") == "\\xC0\\xAF\\xED\\xA0\\x80");
  CHECK(JsonString("\"\n\xFF") == R"("\"\u000A\\xFF")");
  CHECK(DisplayWidth("a\u6F22") == 3);
  CHECK(Shorten("abcdefghijklmnopqrstuvwxyz", 12) == "abcdef...xyz");
}

TEST_CASE("numbers read easily") {
  CHECK(WithCommas(-16777216) == "-16,777,216");
  CHECK(HumanTime(1250000) == "1.25 ms");
  CHECK(HumanBytes(16777216) == "16 MiB");
  CHECK(Counted(2, "launch") + Counted(2, "copy") + Counted(1, "kernel") ==
        "2 launches2 copies1 kernel");
}

TEST_CASE("sizes and times as people type them") {
  CHECK(ParseBytes(" 1.5 MiB") == 1572864);
  CHECK(ParseBytes("2gb") == 2000000000);
  CHECK(ParseNanoseconds("250ms") == 250000000);
  CHECK(ParseNanoseconds("2") == 2000000000);
  for (const char* bad : {"", "-1", "nan", "1 parsec", "MiB"}) CHECK_FALSE(ParseBytes(bad));
  CHECK_FALSE(ParseCount("1.5"));
}

TEST_CASE("globs") {
  CHECK(GlobMatch("*gemm*", "sm90_xmma_gemm_f32"));
  CHECK(GlobMatch("a?c*", "abc"));
  CHECK(GlobMatch("a\\*", "a*"));
  CHECK_FALSE(GlobMatch("a\\*", "ab"));
  CHECK_FALSE(GlobMatch("gemm", "sgemm"));
  CHECK(CallMatches("cudaMemcpyAsync", "cudaMemcpyAsync_ptsz_v7000"));
  CHECK(CallMatches("cudaGraphLaunch", "cudaGraphLaunch_v10000"));
  CHECK_FALSE(CallMatches("cudaMemcpy", "cudaMemcpyAsync_v3020"));
}

TEST_CASE("a kernel matches without its return type and parameters") {
  const KernelName name = KernelName::Of("_ZN2ns12_GLOBAL__N_15scaleIfLi2EEEvPT_m");
  CHECK(name.templated == "ns::(anonymous namespace)::scale<float, 2>");
  for (const char* glob : {"scale", "scale<float,2>", "ns::*scale", "*<float, 2>",
                           "void ns::(anonymous namespace)::scale<float, 2>(float*, unsigned long)",
                           "ns::(anonymous namespace)::scale<float, 2>(float*, unsigned long)",
                           "_ZN2ns12_GLOBAL__N_15scaleIfLi2EEEvPT_m"})
    CHECK(name.Matches(glob));
  for (const char* glob : {"void*", "*unsigned long*", "scale<int*", "scal",
                           "ns::(anonymous namespace)::scale<float, 2>(float*)"})
    CHECK_FALSE(name.Matches(glob));
}

TEST_CASE("a name that is too long for the demangler still has its base") {
  const KernelName name =
      KernelName::Of("_ZN7cutlass6KernelI5000" + std::string(5000, 'x') + "EEvv");
  CHECK(name.base == "Kernel");
  CHECK(name.Matches("cutlass::Kernel"));
}

}  // namespace
}  // namespace gpuprof::impl
