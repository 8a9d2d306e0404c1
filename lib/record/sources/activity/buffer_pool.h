// The activity buffers that CUPTI borrows. They are handed out zeroed, which saves CUPTI the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace gpuprof::impl {

// Thread-safe.
class BufferPool {
 public:
  // A running kernel holds back everything in its buffer, so buffers are small.
  static constexpr std::size_t kBufferBytes = 1 << 20;

  // Null if there is no memory, or if `may_decline` and a gibibyte is lent already.
  std::uint8_t* Lend(bool may_decline);
  // False for a buffer of CUPTI's previous client.
  bool IsLent(const std::uint8_t* buffer) const;
  void Return(std::uint8_t* buffer, std::size_t used_bytes);

  // CUPTI keeps a buffer until the work in it has ended. So all that was launched before a mark has
  // ended once the buffers lent before it are back.
  std::uint64_t Mark() const;
  bool AllBack(std::uint64_t mark) const;
  // Stops waiting for the buffers that are out now.
  void WriteOff();

 private:
  mutable std::mutex mutex_;
  std::vector<std::uint8_t*> free_;
  std::unordered_map<const std::uint8_t*, std::uint64_t> lent_;
  std::uint64_t loans_ = 0;
};

}  // namespace gpuprof::impl
