// A file that is written in order to take the place of an open one.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <string>

#include "lib/base/file.h"

namespace gpuprof::impl {

// The hidden name that a successor has before it takes that of `path`.
std::string SuccessorPathOf(const std::string& path);

// Unlike an AtomicFile it stays open, and a process that is killed while it writes one leaves
// nothing behind: it has no name until it is whole. On a file system that lacks such files, as NFS
// does, it has the hidden name meanwhile, which `gpuprof run` knows to remove.
class SuccessorFile {
 public:
  // It follows `old` if that has been renamed, and fails if it has been removed.
  explicit SuccessorFile(const File& old);
  SuccessorFile(const SuccessorFile&) = delete;
  SuccessorFile& operator=(const SuccessorFile&) = delete;
  ~SuccessorFile();

  // Empty, and private to its owner.
  [[nodiscard]] const Result<std::shared_ptr<File>>& file() const { return file_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  Status TakeOver();

 private:
  Result<std::shared_ptr<File>> Make();

  const File& old_;
  const std::string path_;
  const std::string hidden_path_;
  bool has_hidden_name_ = false;
  const Result<std::shared_ptr<File>> file_;
};

}  // namespace gpuprof::impl
