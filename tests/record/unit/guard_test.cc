#include "lib/base/guard.h"

#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

TEST_CASE("StatusFromException: each exception is reported as what it is") {
  const Status memory = StatusFromException(std::bad_alloc());
  CHECK(memory.code() == StatusCode::kResourceExhausted);
  CHECK_THAT(memory.cause(), HasSubstring("memory"));

  const auto system_error = [](std::errc code) {
    return StatusFromException(std::system_error(std::make_error_code(code)));
  };
  const Status thread = system_error(std::errc::resource_unavailable_try_again);
  CHECK(thread.code() == StatusCode::kResourceExhausted);
  CHECK_THAT(thread.cause(), HasSubstring("thread") && !HasSubstring("memory"));
  CHECK(system_error(std::errc::permission_denied).code() == StatusCode::kInternal);

  const Status other = StatusFromException(std::out_of_range("row 7"));
  CHECK(other.code() == StatusCode::kInternal);
  CHECK_THAT(other.cause(), HasSubstring("row 7") && !HasSubstring("memory"));
}

TEST_CASE("Guarded: a value passes through, and an exception becomes a Status") {
  const bool throws = GENERATE(false, true);
  CAPTURE(throws);
  const auto work = [&]() -> Result<int> {
    if (throws) throw std::logic_error("no such luck");
    return 7;
  };
  CHECK(Guarded(work).status().code() == (throws ? StatusCode::kInternal : StatusCode::kOk));
  CHECK(Guarded([&] { return *work(); }, [](const Status&) { return -1; }) == (throws ? -1 : 7));
  CHECK(Quietly([&] { return *work(); }) == !throws);
}

}  // namespace
}  // namespace gpuprof::impl
