// A file's bytes in blocks, unpacked if it is gzipped.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/file.h"

struct z_stream_s;

namespace gpuprof::impl {

class Unpacker {
 public:
  // `head` was read from `file` already, and must outlive this. Without a file it is all there is.
  Unpacker(std::string_view head, const File* file);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker();

  // Good until the next call. Empty at the end, at damage, and after a failure.
  std::string_view Next();

  // A failure to read, or a refusal to unpack far more than any trace would give.
  [[nodiscard]] const Status& status() const { return status_; }
  // Whether gzip's data ended early or did not decode.
  [[nodiscard]] bool damaged() const { return damaged_; }
  // Whether it decoded, but not to what was packed.
  [[nodiscard]] bool failed_checksum() const { return failed_checksum_; }

 private:
  std::string_view NextPacked();
  std::string_view Inflate();

  std::string_view head_;
  const File* file_;
  std::string packed_;
  std::string unpacked_;
  std::unique_ptr<z_stream_s> gzip_;  // null for a plain file
  bool between_members_ = false;
  bool ended_ = false;
  bool damaged_ = false;
  bool failed_checksum_ = false;
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  Status status_;
};

}  // namespace gpuprof::impl
