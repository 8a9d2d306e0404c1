#include "lib/record/sources/labels/label_book.h"

#include <cstdint>
#include <string>
#include <vector>

#include "lib/record/host/clock.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

using Texts = std::vector<std::string>;

// Each as "text begin-end".
Texts NewsOf(LabelBook& book) {
  Texts texts;
  for (const Label& label : book.TakeNews().labels) {
    texts.push_back(label.text + " " + std::to_string(label.address) + "-" +
                    std::to_string(label.end()));
  }
  return texts;
}

Texts Standing(LabelBook& book) {
  book.TakeNews();
  book.RepeatSince(INT64_MAX);
  return NewsOf(book);
}

TEST_CASE("LabelBook: a label stands until it is covered, removed or allocated anew") {
  LabelBook book;
  const std::int64_t before_ns = ClockNs(CLOCK_MONOTONIC) - 1;
  book.Name(100, 100, "a");
  Texts expected;
  SECTION("covered") {
    book.Name(100, 100, "b");
    expected = {"b 100-200"};
  }
  SECTION("covered in part") {
    book.Name(100, 50, "b");
    expected = {"a 100-200", "b 100-150"};
  }
  SECTION("removed in the middle") {
    book.Name(120, 30, "");
    expected = {"a 100-120", "a 150-200"};
  }
  SECTION("its neighbours removed") {
    book.Name(0, 100, "");
    book.Name(200, 100, "");
    expected = {"a 100-200"};
  }
  SECTION("removed with all that follows") { book.Name(50, UINT64_MAX, ""); }
  SECTION("allocated anew") {
    book.NoteAllocation(150, 100, ClockNs(CLOCK_MONOTONIC));
    expected = {"a 100-150"};
  }
  SECTION("its own allocation's record comes late") {
    book.NoteAllocation(100, 100, before_ns);
    expected = {"a 100-200"};
  }
  CHECK_THAT(Standing(book), Catch::Matchers::UnorderedEquals(expected));
}

TEST_CASE("LabelBook: changes are news only while it records") {
  LabelBook book;
  book.Name(0, 8, "early");
  CHECK(NewsOf(book).empty());
  book.SetRecording(true);
  const std::int64_t began_ns = ClockNs(CLOCK_MONOTONIC);
  book.Name(0, 8, "late");
  CHECK(NewsOf(book) == Texts{"late 0-8"});
  CHECK(NewsOf(book).empty());

  SECTION("an ended label is repeated for the time in which it stood") {
    book.RepeatSince(began_ns);
    CHECK_THAT(NewsOf(book), Catch::Matchers::VectorContains(std::string("early 0-8")));
    book.RepeatSince(ClockNs(CLOCK_MONOTONIC) + 1);
    CHECK(NewsOf(book) == Texts{"late 0-8"});
  }
  SECTION("and is forgotten when recording ends") {
    book.SetRecording(false);
    book.RepeatSince(began_ns);
    CHECK(NewsOf(book) == Texts{"late 0-8"});
  }
}

TEST_CASE("LabelBook: a full book says so until the label that it dropped is gone") {
  LabelBook book;
  for (std::uint64_t address = 0; address < LabelBook::kMaxLabels; ++address)
    book.Name(address, 1, "kept");
  book.Name(0, 1, "replaced");
  CHECK_FALSE(book.Incomplete());
  book.Name(1 << 20, 8, "dropped");
  CHECK(book.Incomplete());
  book.Name(0, 100, "");
  CHECK(book.Incomplete());
  book.Name(1 << 20, 8, "");
  CHECK_FALSE(book.Incomplete());
}

TEST_CASE("LabelBook: it says so when it has forgotten ended labels that are asked for") {
  LabelBook book;
  book.SetRecording(true);
  const std::int64_t began_ns = ClockNs(CLOCK_MONOTONIC);
  for (std::size_t i = 0; i < LabelBook::kMaxLabels + 2; ++i) book.Name(0, 8, "again");
  CHECK_FALSE(book.TakeNews().some_left_out);
  book.RepeatSince(began_ns);
  CHECK(book.TakeNews().some_left_out);
}

}  // namespace
}  // namespace gpuprof::impl
