#include "lib/convert/sqlite_api.h"

#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a missing or unfit SQLite is an error that says what to install") {
  const Status missing = impl::SqliteApi::Load({"libsqlite3-absent.so.0"}).status();
  CHECK(missing.code() == StatusCode::kUnsupported);
  CHECK_HAS(missing, "libsqlite3-absent.so.0");
  CHECK_HAS(missing, "Install it");
  CHECK_HAS(impl::SqliteApi::Load({"libm.so.6"}).status(), "lacks sqlite3_open_v2");
}

}  // namespace
}  // namespace gpuprof::testing
