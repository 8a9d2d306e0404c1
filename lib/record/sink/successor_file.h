// A file that is written in order to take the place of an open one.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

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

  // Each of these fails if the file could not be made.
  Status CopyStart(std::uint64_t bytes);  // of the old one
  Status Append(std::string_view bytes);
  // Returns the file, which is private to its owner.
  Result<std::shared_ptr<File>> TakeOver();
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Result<std::shared_ptr<File>> Make();

  const File& old_;
  const std::string path_;
  const std::string hidden_path_;
  std::uint64_t size_ = 0;
  bool has_hidden_name_ = false;
  const Result<std::shared_ptr<File>> file_;
};

}  // namespace gpuprof::impl
