// The trace files that this process appends to.
#pragma once

#include <gpuprof/status.h>
#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/frame_writer.h"
#include "lib/format/storage.h"
#include "lib/record/sink/rotated_files.h"

namespace gpuprof::impl {

// Fills in %p, %h, %r and %%. A folder gets a file named after the host and process, and the ranks
// of a job get ".rankN" before the extension if nothing else would keep them apart.
Result<std::string> ExpandOutputPath(const std::string& pattern, const ProcessInfo& process);

// Whether it has a record of one of these sources.
bool HoldsAny(const EncodedChunk& chunk, Sources sources);

// For the writer thread only.
//
// Under `gpuprof run`, any helper that loads the driver is recorded too. So a file begins under a
// name with its process's id, takes the name that was asked for at its first GPU work, if that is
// still free, and goes away if it never has anything to tell.
class TraceFile {
 public:
  TraceFile(std::shared_ptr<File> file, std::uint64_t size)
      : file_(std::move(file)), path_(file_->path()), size_(size) {}

  // Sessions that share the file pass the same frame in turn, and it is written once. After a
  // failure the file ends where it did before.
  Result<Segment> Append(const Frame& frame);
  // The same for a chunk, which is refused if it would take this one file past the limit.
  Result<Segment> AppendRecords(const Frame& frame);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Whether what has been appended may be taken back: it is one Session's alone.
  [[nodiscard]] bool rewritable() const { return provisional_; }
  Status CutTo(std::uint64_t size);
  // At one instant, the file becomes its first `kept_bytes` and then `frames`. After a failure it
  // is as it was.
  Status Replace(std::uint64_t kept_bytes, const std::vector<Frame>& frames);

  // The limit on this file and those that it has rotated, the oldest of which Append deletes.
  void SetMaxSize(std::optional<std::uint64_t> bytes);
  [[nodiscard]] bool full() const { return rotated_.IsFull(size_); }
  // Gives the file a numbered name, and goes on in an empty one. Returns whether it could.
  bool Rotate();
  [[nodiscard]] std::uint64_t rotations() const { return rotated_.rotations(); }
  // Whether it is this file, or a rotated one that has not been deleted.
  [[nodiscard]] bool Holds(const File& file) const {
    return file_->SameAs(file) || rotated_.Holds(file);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

  // `name` is empty if the file has the right one already.
  void MakeProvisional(std::string name);
  // For each chunk of its Session, written yet or not.
  void Notice(const EncodedChunk& chunk);
  void RemoveIfIdle();

 private:
  void Reopen();

  std::shared_ptr<File> file_;
  std::string path_;
  std::uint64_t size_;
  Frame last_frame_;
  RotatedFiles rotated_;
  std::string wanted_path_;
  bool idle_ = false;
  bool provisional_ = false;
};

// For the writer thread only.
class TraceFiles {
 public:
  // Makes the file, or goes on with one that this process made.
  Result<std::shared_ptr<TraceFile>> Open(const std::string& pattern, bool overwrite);
  // As TraceFile::Rotate, and knows the new file as this process's.
  bool Rotate(const std::shared_ptr<TraceFile>& file);

 private:
  // An inode's number is reused once its file is deleted, so the path is part of the identity.
  using Identity = std::tuple<std::string, dev_t, ino_t>;

  Result<std::shared_ptr<TraceFile>> OpenPath(const std::string& path, bool overwrite);
  Result<std::shared_ptr<TraceFile>> OpenUnderRun(const std::string& path,
                                                  const ProcessInfo& process,
                                                  bool named_by_process);

  std::map<Identity, std::weak_ptr<TraceFile>> made_;
};

}  // namespace gpuprof::impl
