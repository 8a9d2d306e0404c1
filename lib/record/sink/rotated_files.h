// The earlier files of an output that rotates, and the limit on their size and the present one's.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "lib/base/file.h"

namespace gpuprof::impl {

class RotatedFiles {
 public:
  void SetLimit(std::optional<std::uint64_t> bytes) { limit_ = bytes; }

  // Each of these three is given the size that the present file has, or is about to have.
  [[nodiscard]] bool IsFull(std::uint64_t size) const;
  // Fails if too little would be left to say that records are missing.
  [[nodiscard]] Status AdmitRecords(std::uint64_t size) const;
  // Deletes the oldest file if there is too much, and returns its name.
  std::optional<std::string> DeleteExcess(std::uint64_t size);

  // "app.part000001.gpuprof" for "app.gpuprof", with the next number that no file has.
  std::string NextName(const std::string& path);
  void Add(std::string path, std::shared_ptr<File> file, std::uint64_t size);
  [[nodiscard]] bool Holds(const File& file) const;
  [[nodiscard]] std::uint64_t rotations() const { return rotations_; }

 private:
  struct Part {
    std::string path;
    std::shared_ptr<File> file;
    std::uint64_t size = 0;
  };

  std::optional<std::uint64_t> limit_;
  std::deque<Part> oldest_first_;
  std::uint64_t bytes_ = 0;
  std::uint64_t rotations_ = 0;
  std::uint64_t last_number_ = 0;
};

}  // namespace gpuprof::impl
