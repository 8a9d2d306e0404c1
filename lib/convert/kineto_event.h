// One of the events that Kineto, the library behind torch.profiler, writes, in any release's words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/convert/json_stream.h"
#include "lib/format/shape.h"

namespace gpuprof::impl {

struct KinetoEvent {
  enum class Category { kOther, kKernel, kCopy, kMemset, kRuntime, kDriver, kSync, kOperator };

  // The elements of a collective's input.
  struct Elements {
    std::optional<std::uint64_t> count;
    std::string type;  // as PyTorch or C++ names it

    [[nodiscard]] std::optional<std::uint64_t> Bytes() const;
  };

  // Takes a value that lies in the event. `steps` are the `depth` steps from the event to it.
  void Take(const JsonStep* steps, std::size_t depth, const JsonScalar& value);

  std::string phase, name;
  Category category = Category::kOther;
  std::optional<std::int64_t> start_ns, duration_ns;
  // On the GPU, these are the device and the stream.
  std::uint32_t pid = 0, tid = 0;

  // From its arguments.
  Shape shape;  // what Kineto gives of a kernel's launch, and the devices of a peer copy
  std::optional<std::uint32_t> device, stream;
  std::uint32_t correlation = 0;
  std::optional<std::uint64_t> bytes;
  std::string label;       // the name that a metadata event gives
  std::string collective;  // the one that a kernel carries out
  Elements message;        // that collective's
  Elements first_input;    // an operator's, under record_shapes
  // Of the collective's process group. Groups that were split off together may share a name.
  std::string group_name, group_ranks;

 private:
  void TakeArgument(std::string_view key, const JsonScalar& value);
  void TakeListed(const JsonStep* steps, std::size_t depth, const JsonScalar& value);
};

// Fills in the kinds from a name such as "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)".
void DescribeKinetoTransfer(std::string_view name, Shape& shape);
// From a name such as "Stream Sync"; 0 if it is unknown.
std::uint32_t KinetoSyncType(std::string_view name);

}  // namespace gpuprof::impl
