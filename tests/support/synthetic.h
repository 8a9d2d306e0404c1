// Traces that are written by hand. Times are nanoseconds from the start of the trace.
#pragma once

#include <gpuprof/trace.h>

#include <random>
#include <string>
#include <vector>

#include "lib/format/schema.h"
#include "lib/format/storage.h"

namespace gpuprof::testing {

inline constexpr std::int64_t kUs = 1000;
inline constexpr std::int64_t kMs = 1000000;

class Synthetic {
 public:
  static constexpr std::int64_t kOrigin = 1700000000000000000;

  struct Entry {
    impl::Kind kind;
    impl::Shape shape;
    impl::Row row;
    std::string name;
  };

  // An H100, with every source complete.
  Synthetic();

  // Each returns its entry, to be changed. The reference lasts until the next is added.
  Entry& Range(const std::string& name, std::int64_t start, std::int64_t end,
               std::uint32_t thread = 1);
  // It lasts 10 ns.
  Entry& Call(const std::string& name, std::int64_t at, std::uint32_t thread = 1);
  // Each with its call.
  Entry& Kernel(const std::string& name, std::int64_t at, std::int64_t start, std::int64_t end,
                std::uint32_t thread = 1);
  Entry& Copy(std::uint32_t kind, std::uint64_t bytes, std::int64_t at, std::int64_t start,
              std::int64_t end, const std::string& call = "cudaMemcpyAsync_v3020");
  Entry& Allocate(std::uint64_t address, std::uint64_t bytes, std::int64_t at);
  Entry& Free(std::uint64_t address, std::int64_t at);
  Entry& Label(const std::string& label, std::uint64_t address, std::uint64_t bytes,
               std::int64_t at);
  Entry& Um(std::uint32_t type, std::uint64_t address, std::uint64_t value, std::int64_t start,
            std::int64_t end, std::uint32_t flags = impl::kByFault);
  // Takes away the call of the work that was added last.
  void LoseCall();

  [[nodiscard]] std::vector<impl::Segment> Segments(std::size_t rows_per_chunk = 1 << 16) const;
  [[nodiscard]] Trace Build(std::size_t rows_per_chunk = 1 << 16) const {
    return impl::Storage::MakeTrace(Segments(rows_per_chunk));
  }

  std::vector<Entry> entries;
  impl::ProcessInfo process;
  impl::WindowInfo window;

 private:
  Entry& Add(impl::Kind kind, const std::string& name, std::int64_t start, std::int64_t end);
  std::uint64_t last_id_ = 0;
};

// Two threads of nested ranges, overlapping kernels, copies and Unified Memory.
Synthetic RandomWorkload(std::mt19937& random);

}  // namespace gpuprof::testing
