#include "lib/convert/sqlite_api.h"

#include <dlfcn.h>

#include <string>
#include <type_traits>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

Status NoSqlite(const std::string& why) {
  return {StatusCode::kUnsupported,
          ".sqlite files need SQLite, which could not be loaded (" + why + ").",
          "Install it (libsqlite3-0 on Debian and Ubuntu), or name its folder in LD_LIBRARY_PATH."};
}

}  // namespace

const Result<SqliteApi>& SqliteApi::Get() {
  // Some builds of 3.48 and later have no version in their name.
  static const auto* const api = new Result<SqliteApi>(Load({"libsqlite3.so.0", "libsqlite3.so"}));
  return *api;
}

Result<SqliteApi> SqliteApi::Load(std::initializer_list<const char*> libraries) {
  void* library = nullptr;
  std::string first_error;
  for (const char* name : libraries) {
    library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr) break;
    const char* error = dlerror();
    if (first_error.empty()) first_error = Printable(error);
  }
  if (library == nullptr) return NoSqlite(first_error);

  std::string missing;
  const auto find = [&](auto& function, const std::string& name) {
    void* symbol = dlsym(library, ("sqlite3_" + name).c_str());
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(symbol);
    if (symbol == nullptr && missing.empty()) missing = "sqlite3_" + name;
  };
  SqliteApi api{};
  find(api.open_v2, "open_v2");
  find(api.close, "close");
  find(api.db_config, "db_config");
  find(api.limit, "limit");
  find(api.progress_handler, "progress_handler");
  find(api.errmsg, "errmsg");
  find(api.exec, "exec");
  find(api.prepare_v2, "prepare_v2");
  find(api.step, "step");
  find(api.reset, "reset");
  find(api.finalize, "finalize");
  find(api.column_count, "column_count");
  find(api.column_name, "column_name");
  find(api.column_type, "column_type");
  find(api.column_int64, "column_int64");
  find(api.column_text, "column_text");
  find(api.column_blob, "column_blob");
  find(api.column_bytes, "column_bytes");
  find(api.bind_null, "bind_null");
  find(api.bind_int64, "bind_int64");
  find(api.bind_text, "bind_text");
  find(api.bind_blob64, "bind_blob64");
  if (!missing.empty()) return NoSqlite("the library lacks " + missing);
  return api;
}

}  // namespace gpuprof::impl
