// A trace file that this process is appending to.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <string>

#include "lib/format/frame_writer.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Fills in %p, %h, %r and %%. A folder gets a file named after the host and process, and the ranks
// of a job get ".rankN" before the extension if nothing else would keep them apart.
Result<std::string> ExpandOutputPath(const std::string& pattern, const ProcessInfo& process);

// For the writer thread only.
class OutputFile {
 public:
  // Makes the file, or goes on with one that this process made. Under `gpuprof run`, a name that
  // another process has taken gets this one's id added.
  static Result<std::shared_ptr<OutputFile>> Open(const std::string& pattern, bool overwrite);

  OutputFile(std::shared_ptr<File> file, std::uint64_t size)
      : file_(std::move(file)), size_(size) {}

  // Sessions that share the file pass the same frame in turn, and it is written once. After a
  // failure the file ends where it did before.
  Result<Segment> Append(const Frame& frame);

 private:
  std::shared_ptr<File> file_;
  std::uint64_t size_;
  Frame last_frame_;
};

}  // namespace gpuprof::impl
