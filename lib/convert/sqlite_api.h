// SQLite, loaded when a file first needs it, so that no program has to link it. The few functions
// and constants that gpuprof uses are declared here, so that no build needs its header either; all
// of SQLite 3 keeps them.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <initializer_list>

struct sqlite3;
struct sqlite3_stmt;

namespace gpuprof::impl {

struct SqliteApi {
  enum ResultCode { kOk = 0, kRow = 100, kDone = 101 };
  enum ColumnType { kBlob = 4, kNull = 5 };
  enum OpenFlag { kReadOnly = 1, kReadWrite = 2, kNoMutex = 0x8000 };
  enum Setting { kLengthLimit = 0, kDefensive = 1010, kTrustedSchema = 1017 };
  using Destructor = void (*)(void*);

  // The system's, or the one that the program has loaded already. It is never unloaded.
  static const Result<SqliteApi>& Get();
  // From the first of these that can be loaded.
  static Result<SqliteApi> Load(std::initializer_list<const char*> libraries);
  // In place of a destructor, it makes SQLite copy what is bound.
  static Destructor Transient() { return reinterpret_cast<Destructor>(std::intptr_t{-1}); }

  int (*open_v2)(const char* path, sqlite3**, int flags, const char* vfs);
  int (*close)(sqlite3*);
  int (*db_config)(sqlite3*, int setting, ...);
  int (*limit)(sqlite3*, int setting, int value);
  void (*progress_handler)(sqlite3*, int steps, int (*handler)(void*), void* argument);
  const char* (*errmsg)(sqlite3*);
  int (*exec)(sqlite3*, const char* sql, int (*)(void*, int, char**, char**), void*, char** error);
  int (*prepare_v2)(sqlite3*, const char* sql, int bytes, sqlite3_stmt**, const char** rest);
  int (*step)(sqlite3_stmt*);
  int (*reset)(sqlite3_stmt*);
  int (*finalize)(sqlite3_stmt*);
  int (*column_count)(sqlite3_stmt*);
  const char* (*column_name)(sqlite3_stmt*, int column);
  int (*column_type)(sqlite3_stmt*, int column);
  long long (*column_int64)(sqlite3_stmt*, int column);
  const unsigned char* (*column_text)(sqlite3_stmt*, int column);
  const void* (*column_blob)(sqlite3_stmt*, int column);
  int (*column_bytes)(sqlite3_stmt*, int column);
  int (*bind_null)(sqlite3_stmt*, int index);
  int (*bind_int64)(sqlite3_stmt*, int index, long long);
  int (*bind_text)(sqlite3_stmt*, int index, const char*, int bytes, Destructor);
  int (*bind_blob64)(sqlite3_stmt*, int index, const void*, unsigned long long bytes, Destructor);
};

}  // namespace gpuprof::impl
