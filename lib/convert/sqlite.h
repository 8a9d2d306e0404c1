// A thin owner of an SQLite connection.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuprof::impl {

// After the first failure, every method does nothing.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<std::monostate, std::int64_t, std::string_view, Blob>;

  // One result row. A column that is NULL, or that the table lacks, reads as 0 or as empty.
  class Row {
   public:
    Row(sqlite3_stmt* statement, const std::vector<std::string_view>& columns)
        : statement_(statement), columns_(columns) {}
    [[nodiscard]] bool Has(std::string_view column) const;
    [[nodiscard]] std::int64_t Number(std::string_view column) const;
    [[nodiscard]] std::uint32_t Id(std::string_view column) const {
      return static_cast<std::uint32_t>(Number(column));
    }
    // Or a blob's bytes.
    [[nodiscard]] std::string_view Text(std::string_view column) const;

   private:
    [[nodiscard]] int Index(std::string_view column) const;
    sqlite3_stmt* statement_;
    const std::vector<std::string_view>& columns_;
    mutable std::size_t last_ = 0;
  };

  // For reading, it trusts nothing in the file, and bounds its work by the file's size. `name` is
  // for messages.
  Database(const std::string& path, std::string name, bool write);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  [[nodiscard]] const Status& status() const { return status_; }
  void Fail(Status status);

  // Only plain tables count: a view could compute without end.
  bool HasTable(const std::string& table);
  bool HasRows(const std::string& table);
  // Of every "table" or "trigger".
  std::vector<std::string> NamesOf(const std::string& type);
  // Does nothing if there is no such table. Fails if it lacks one of the `required` columns.
  void ForEach(const std::string& table, std::initializer_list<const char*> required,
               absl::FunctionRef<void(const Row&)> fn);

  void Execute(const std::string& sql);
  // `columns` are as in CREATE TABLE. Returns what Insert takes.
  sqlite3_stmt* Create(const std::string& table, const std::string& columns);
  void Insert(sqlite3_stmt* table, const std::vector<Value>& values);

 private:
  bool Check(int result);
  // Whether `query`, which may be null, has one more row.
  bool Step(sqlite3_stmt* query);
  sqlite3_stmt* Prepare(const std::string& sql);

  std::string name_;
  bool write_;
  sqlite3* connection_ = nullptr;
  std::vector<sqlite3_stmt*> statements_;
  std::int64_t budget_ = 0;
  Status status_;
};

}  // namespace gpuprof::impl
