// The ledger's side of the oracle, on ledgers whose values can be read off.

#include "tests/generator/truth.h"

#include <gpuprof/expect.h>

#include "tests/support/testing.h"

namespace gpuprof::generator {
namespace {

using namespace expect;  // NOLINT(google-build-using-namespace)

Moment At(std::int64_t time) { return {10 * time, 10 * time + 1}; }

// One Session, from time 10 to 90.
class Books {
 public:
  Books() { ledger_.sessions = recording_.windows = {{At(10), At(90)}}; }

  RangeEntry& AddRange(const char* name, int thread, std::int64_t begin, std::int64_t end) {
    return ledger_.ranges.emplace_back(RangeEntry{name, thread, {At(begin), At(end)}});
  }
  Entry& Add(Subject subject, int thread, std::int64_t time, double bytes = 0) {
    Entry& entry = ledger_.entries.emplace_back();
    entry.subject = subject;
    entry.thread = thread;
    entry.call = At(time);
    entry.bytes = Exactly(bytes);
    return entry;
  }

  template <class T>
  [[nodiscard]] std::string Of(const Metric<T>& metric) const {
    const Query& query = internal::Access::Data(metric);
    const std::optional<Truth> truth = TruthOf(query, ledger_, Place(ledger_, recording_));
    if (!truth) return "none";
    return TextOf(truth->least) + (query.each ? "; " + TextOf(truth->greatest) : "") +
           (truth->past_edge ? ", past an edge" : "");
  }

 private:
  Ledger ledger_;
  Recording recording_;
};

TEST_CASE("the truth holds what was launched in the window, and perhaps what raced its edge") {
  Books books;
  for (const int time : {5, 20, 30, 95}) books.Add(Subject::kCopies, 0, time, 100);
  CHECK(books.Of(Copies().Bytes()) == "200");
  books.Add(Subject::kCopies, 1, 90, 7);
  CHECK(books.Of(Copies().Bytes()) == "200 to 207");
  CHECK(books.Of(Kernels().Count()) == "0");
  CHECK(books.Of(Kernels().MaxTime()) == "none");
}

TEST_CASE("the truth gives work to its thread's ranges and to its token's") {
  Books books;
  books.AddRange("step", 0, 20, 60);
  books.AddRange("load", 1, 25, 70).parent = 0;
  books.AddRange("other", 2, 30, 40);
  books.Add(Subject::kCopies, 0, 22, 1);
  books.Add(Subject::kCopies, 1, 65, 10);    // the token outlives its range
  books.Add(Subject::kCopies, 2, 35, 100);   // in a range of its own
  books.Add(Subject::kCopies, 2, 45, 1000);  // in none
  CHECK(books.Of(Copies().In("step").Bytes()) == "11 to 1011");
  CHECK(books.Of(Copies().During("step").Bytes()) == "1101");
  CHECK(books.Of(Copies().In("other").Bytes()) == "100");
}

TEST_CASE("the truth of Each takes the whole of an instance that outlasts the window") {
  Books books;
  books.AddRange("step", 0, 20, 30);
  books.Add(Subject::kKernels, 0, 25);
  CHECK(books.Of(Kernels().Each("step").Count()) == "1; 1");
  books.AddRange("step", 0, 80, 99);
  for (const int time : {85, 93, 95}) books.Add(Subject::kKernels, 0, time);
  CHECK(books.Of(Kernels().Each("step").Count()) == "1; 3, past an edge");
}

TEST_CASE("the truth skips instances only where their order is beyond doubt") {
  Books books;
  for (const int begin : {20, 40}) {
    books.AddRange("step", 0, begin, begin + 10);
    books.Add(Subject::kAllocations, 0, begin + 5, begin).freed = At(begin == 20 ? 60 : 95);
  }
  CHECK(books.Of(Allocations().Each("step").Skip(1).Bytes()) == "40; 40");
  CHECK(books.Of(Allocations().Unfreed().Bytes()) == "40");
  CHECK(books.Of(Allocations().Bytes() / Allocations().Count()) == "30");
  books.AddRange("step", 1, 45, 70);
  CHECK(books.Of(Allocations().Each("step").Skip(1).Bytes()) == "none");
}

TEST_CASE("the truth places work between its call and the wait for it") {
  Books books;
  const auto add = [&](Subject subject, std::int64_t time, std::int64_t done, double ns) {
    Entry& entry = books.Add(subject, 0, time);
    entry.done_ns = At(done).before_ns;
    entry.time_ns = Exactly(ns);
  };
  books.AddRange("step", 0, 20, 80).bytes = 360;
  add(Subject::kKernels, 21, 51, 280);  // it surely runs from 23 to 49
  add(Subject::kCopies, 30, 40, 20);
  add(Subject::kCopies, 70, 78, 60);
  CHECK(books.Of(Copies().OverlapWith(Kernels())) == "0.25");
  CHECK(books.Of(Copies().LongestGap()) == "300 to 420");
  CHECK(books.Of(Ranges("step").LongestGap()) == "190 to 321");
  CHECK(books.Of(Ranges("step").GpuBusy()) == TextOf(Interval{280 / 601.0, 360 / 599.0}));
  CHECK(books.Of(Ranges("step").Bandwidth()) == TextOf(Interval{1e9, 360e9 / 280}));
}

TEST_CASE("the true peak follows the frees") {
  Books books;
  books.Add(Subject::kAllocations, 0, 20, 100).freed = At(40);
  books.Add(Subject::kAllocations, 0, 30, 10);
  books.Add(Subject::kAllocations, 0, 50, 50);
  CHECK(books.Of(Allocations().PeakMemory()) == "110");
  CHECK(books.Of(Allocations().Bytes()) == "160");
}

}  // namespace
}  // namespace gpuprof::generator
