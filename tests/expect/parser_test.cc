#include "lib/expect/parser.h"

#include "lib/expect/vocabulary.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

std::string Parsed(const std::string& text) {
  const auto lines = impl::ParseBudget(text, "b");
  std::string out = lines.ok() ? "" : Text(lines.status());
  for (const impl::BudgetLine& line : *lines)
    out += std::to_string(line.number) + ":" + line.text + ";";
  return out;
}

#define CHECK_SAME_WORDS(...) \
  CHECK(Parsed(#__VA_ARGS__) == "1:" + impl::TextOf(internal::Access::Data(__VA_ARGS__)) + ";")

TEST_CASE("text means what the same words mean in C++") {
  CHECK_SAME_WORDS(Kernels("scale*").In("step").Count() == 35);
  CHECK_SAME_WORDS(Copies(kHostToDevice).During("a\"b").OnDevice(1).OnStream(7).Bytes() <= 2_MiB);
  CHECK_SAME_WORDS(Migrations().Each("a").Each("b").Of("w").Bytes() != 1'000'000);
  CHECK_SAME_WORDS(!(Syncs().MaxTime() > 1.5ms) &&
                   (Memsets().BusyTime() < 20us || Ranges("r").MedianTime() >= 2s));
  CHECK_SAME_WORDS(Kernels().Occupancy() >= 0.5 && Kernels().Registers() < 64);
  CHECK_SAME_WORDS(Allocations().PeakMemory() < 1_GiB || CpuPageFaults().Count() == 0 ||
                   GpuPageFaults().TotalTime() == 0ns || ApiCalls("cu*").Count() > 1);
  CHECK_SAME_WORDS(Allocations().Each("step").Skip(1).Unfreed().Count() == 0 &&
                   ApiCalls().EachDuring("a").OnThread(7).Failed().Count() == 0);
  CHECK_SAME_WORDS(Copies().OverlapWith(Kernels("a").In("b").OnThread("c")) >= 0.8 &&
                   Ranges("step").Skip(2).GpuBusy() >= 9e-1 && Findings("leak").Count() == 0);
  CHECK_SAME_WORDS(Copies().Bandwidth() > 2.5_GBps && Ranges("r").FlopRate() > 1e+12 &&
                   Kernels().PercentileTime(99.9) < 1ms && Kernels().Waves() >= 2);
  CHECK_SAME_WORDS((Copies().Count() / Kernels().Count()) < 1.5 &&
                   (Syncs().Count() / Ranges().Count() <= 1 || Kernels().LongestGap() < 1us));
  CHECK(Parsed("Ranges('r').Skip(1).Bandwidth() > 20 GB/s") ==
        "1:Ranges(\"r\").Skip(1).Bandwidth() > 20_GBps;");
  CHECK(Parsed("Copies().Bytes()<=2097152") == "1:Copies().Bytes() <= 2_MiB;");
}

TEST_CASE("budget files as people type them") {
  CHECK(Parsed("\xEF\xBB\xBF# budget\r\n\r\n  Kernels ( 'a#b' ) . Count ( )\t==\u00A03 ; // "
               "why\r\nCopies().Bytes() < 1.5 MiB") ==
        "3:Kernels(\"a#b\").Count() == 3;4:Copies().Bytes() < 1536_KiB;");
  CHECK(Parsed("Kernels(\u201Ca\u201D).Occupancy() > 50%\r") ==
        "1:Kernels(\"a\").Occupancy() > 0.5;");
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("Syncs().Count()==0\r\n")) utf16 += {c, '\0'};
  CHECK(Parsed(utf16) == "1:Syncs().Count() == 0;");
}

TEST_CASE("a syntax error gives line, column and what was expected") {
  CHECK_HAS(Parsed("\nKernels().Count() = 3"),
            "b:2:19: expected one of ==, !=, <, <=, >, >=, but found \"=\".");
  CHECK_HAS(Parsed("Kernel().Count() == 3"), "Did you mean \"Kernels\"?");
  CHECK_HAS(Parsed("Kernels(\"\u00E9\").Cuont() == 3"), "b:1:14: expected one of In, During");
  CHECK_HAS(Parsed("Kernels(\"open).Count() == 3"),
            "b:1:9: expected a name in quotes, but found a string with no closing quote");
  CHECK_HAS(Parsed("Kernels() == 3"), "expected a measure");
  CHECK_HAS(Parsed("Kernels().Count() == 1,000"), "without commas");
  CHECK_HAS(Parsed("Kernels().TotalTime() < 5"), "a unit of time");
  CHECK_HAS(Parsed("Copies().Bytes() < 5ms"), "a unit of size");
  CHECK_HAS(Parsed("Kernels().Occupancy() > 50"), "from 0 to 1");
  CHECK_HAS(Parsed("Copies().Bandwidth() > 20"), "b:1:24: Bandwidth() is in bytes per second.");
  CHECK_HAS(Parsed("Copies().Bandwidth() > 20 MB/s"), "expected the unit _GBps");
  CHECK_HAS(Parsed("Copies().OverlapWith(Kernels().Count()) > 0"), "expected one of In, During");
  CHECK_HAS(Parsed("Kernels().Bytes() == 0"), "Kernels() has no Bytes()");
}

TEST_CASE("size and nesting have limits") {
  const auto nested = [](std::size_t depth) {
    return Parsed(std::string(depth, '(') + "Syncs().Count() == 0" + std::string(depth, ')'));
  };
  CHECK(nested(32) == "1:Syncs().Count() == 0;");
  CHECK_HAS(nested(33), "more than 32 deep");
  CHECK_HAS(Parsed(std::string(16000, '!')), "more than 32 deep");
  CHECK_HAS(nested(9000), "longer than 16 KiB");
  CHECK_HAS(Parsed(std::string((1 << 20) + 1, '\n')), "larger than 1 MiB");
}

}  // namespace
}  // namespace gpuprof::testing
