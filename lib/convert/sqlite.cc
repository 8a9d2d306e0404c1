#include "lib/convert/sqlite.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/convert/sqlite_api.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {
namespace {

// Only for a Database that has a connection, and so found the library.
const SqliteApi& Sqlite() { return *SqliteApi::Get(); }

}  // namespace

// Columns are mostly asked for in the table's order, so the search goes on from the last one found.
int Database::Row::Index(std::string_view column) const {
  for (std::size_t tried = 0; tried < columns_.size(); ++tried) {
    if (columns_[last_] == column) return static_cast<int>(last_);
    last_ = last_ + 1 == columns_.size() ? 0 : last_ + 1;
  }
  return -1;
}

bool Database::Row::Has(std::string_view column) const {
  const int index = Index(column);
  return index >= 0 && Sqlite().column_type(statement_, index) != SqliteApi::kNull;
}

std::int64_t Database::Row::Number(std::string_view column) const {
  const int index = Index(column);
  return index < 0 ? 0 : Sqlite().column_int64(statement_, index);
}

std::string_view Database::Row::Text(std::string_view column) const {
  const int index = Index(column);
  if (index < 0) return {};
  const void* text = Sqlite().column_type(statement_, index) == SqliteApi::kBlob
                         ? Sqlite().column_blob(statement_, index)
                         : Sqlite().column_text(statement_, index);
  if (text == nullptr) return {};
  return {static_cast<const char*>(text),
          static_cast<std::size_t>(Sqlite().column_bytes(statement_, index))};
}

Database::Database(const std::string& path, std::string name, bool write)
    : name_(std::move(name)), write_(write), status_(SqliteApi::Get().status()) {
  if (!status_.ok()) return;
  std::error_code error;
  // An absolute path is never taken for a URI.
  const std::string absolute = std::filesystem::absolute(path, error);
  const int flags = (write ? SqliteApi::kReadWrite : SqliteApi::kReadOnly) | SqliteApi::kNoMutex;
  if (!Check(Sqlite().open_v2(absolute.c_str(), &connection_, flags, nullptr))) return;
  if (write) {
    Execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    return;
  }
  Sqlite().db_config(connection_, SqliteApi::kDefensive, 1, nullptr);
  Sqlite().db_config(connection_, SqliteApi::kTrustedSchema, 0, nullptr);
  Sqlite().limit(connection_, SqliteApi::kLengthLimit, kMaxPacketBytes);
  // A sound file takes about one step for each byte. A cycle among its pages would take them
  // without end.
  constexpr int kStepsPerCheck = 1000;
  budget_ =
      100 +
      static_cast<std::int64_t>(std::filesystem::file_size(path, error) / kStepsPerCheck) * 16;
  Sqlite().progress_handler(
      connection_, kStepsPerCheck,
      [](void* budget) { return --*static_cast<std::int64_t*>(budget) < 0 ? 1 : 0; }, &budget_);
  Execute("PRAGMA cell_size_check = ON");
}

Database::~Database() {
  for (sqlite3_stmt* statement : statements_) Sqlite().finalize(statement);
  if (connection_ != nullptr) Sqlite().close(connection_);
}

void Database::Fail(Status status) {
  if (status_.ok()) status_ = std::move(status);
}

bool Database::Check(int result) {
  if (result != SqliteApi::kOk && result != SqliteApi::kRow && result != SqliteApi::kDone) {
    Fail({write_ ? StatusCode::kFileError : StatusCode::kBadTrace,
          absl::StrCat("Cannot ", write_ ? "write " : "read ", Quoted(name_), ": ",
                       Printable(Sqlite().errmsg(connection_)), "."),
          write_ ? "Check that its disk has room." : "It may be cut or damaged; export it again."});
  }
  return status_.ok();
}

sqlite3_stmt* Database::Prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (status_.ok() && Check(Sqlite().prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr)))
    statements_.push_back(statement);
  return statement;
}

bool Database::Step(sqlite3_stmt* query) {
  if (query == nullptr) return false;
  const int result = Sqlite().step(query);
  return Check(result) && result == SqliteApi::kRow;
}

bool Database::HasTable(const std::string& table) {
  return Step(Prepare(
      absl::StrCat("SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = '",
                   table, "'")));
}

bool Database::HasRows(const std::string& table) {
  return HasTable(table) && Step(Prepare("SELECT 1 FROM " + table));
}

std::vector<std::string> Database::NamesOf(const std::string& type) {
  sqlite3_stmt* query = Prepare("SELECT name FROM sqlite_master WHERE type = '" + type + "'");
  const std::vector<std::string_view> columns = {"name"};
  std::vector<std::string> names;
  while (Step(query)) names.emplace_back(Row(query, columns).Text("name"));
  return names;
}

void Database::ForEach(const std::string& table, std::initializer_list<const char*> required,
                       absl::FunctionRef<void(const Row&)> fn) {
  if (!HasTable(table)) return;
  if (Step(Prepare("SELECT 1 FROM pragma_table_xinfo('" + table + "') WHERE hidden > 0"))) {
    return Fail({StatusCode::kBadTrace,
                 absl::StrCat(Quoted(name_), " has computed columns in ", table,
                              ", which no profiler writes."),
                 "Export it again."});
  }
  sqlite3_stmt* query = Prepare("SELECT * FROM " + table);
  if (query == nullptr) return;
  std::vector<std::string> names(static_cast<std::size_t>(Sqlite().column_count(query)));
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i] = Sqlite().column_name(query, static_cast<int>(i));
  for (const char* column : required) {
    if (std::count(names.begin(), names.end(), column) > 0) continue;
    return Fail(
        {StatusCode::kBadTrace,
         absl::StrCat(Quoted(name_), " has no column ", column, " in its table ", table, "."),
         "Give the file as its profiler wrote it; for nsys, `nsys export --type sqlite`."});
  }
  const std::vector<std::string_view> columns(names.begin(), names.end());
  const Row row(query, columns);
  while (Step(query)) fn(row);
}

void Database::Execute(const std::string& sql) {
  if (status_.ok()) Check(Sqlite().exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::Create(const std::string& table, const std::string& columns) {
  Execute(absl::StrCat("CREATE TABLE ", table, " (", columns, ")"));
  std::string placeholders = "?";
  for (const char c : columns) placeholders += c == ',' ? ", ?" : "";
  return Prepare(absl::StrCat("INSERT INTO ", table, " VALUES (", placeholders, ")"));
}

void Database::Insert(sqlite3_stmt* table, const std::vector<Value>& values) {
  if (!status_.ok() || table == nullptr) return;
  int index = 0;
  for (const Value& value : values) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      Sqlite().bind_int64(table, ++index, *number);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      const std::string valid = ValidUtf8(*text);
      Sqlite().bind_text(table, ++index, valid.c_str(), static_cast<int>(valid.size()),
                         SqliteApi::Transient());
    } else if (const auto* blob = std::get_if<Blob>(&value)) {
      Sqlite().bind_blob64(table, ++index, blob->bytes.data(), blob->bytes.size(),
                           SqliteApi::Transient());
    } else {
      Sqlite().bind_null(table, ++index);
    }
  }
  Check(Sqlite().step(table));
  Sqlite().reset(table);
}

}  // namespace gpuprof::impl
