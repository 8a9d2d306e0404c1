#include "lib/convert/kineto_event.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "lib/analyze/events.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using KinetoCategory = KinetoEvent::Category;

// Enough to tell groups apart, whose first ranks or names differ.
constexpr std::size_t kMaxGroupTextBytes = 128;

// Releases before PyTorch 1.13 use the capitalized names. The GPU's copies of annotations, and
// Python's frames, are left out.
constexpr std::pair<std::string_view, KinetoCategory> kKinetoCategories[] = {
    {"cpu_op", KinetoCategory::kOperator},      {"user_annotation", KinetoCategory::kOperator},
    {"Operator", KinetoCategory::kOperator},    {"kernel", KinetoCategory::kKernel},
    {"cuda_runtime", KinetoCategory::kRuntime}, {"Runtime", KinetoCategory::kRuntime},
    {"cuda_driver", KinetoCategory::kDriver},   {"gpu_memcpy", KinetoCategory::kCopy},
    {"Memcpy", KinetoCategory::kCopy},          {"gpu_memset", KinetoCategory::kMemset},
    {"Memset", KinetoCategory::kMemset},        {"cuda_sync", KinetoCategory::kSync},
};

constexpr std::pair<std::string_view, std::uint32_t Shape::*> kKinetoShapeFields[] = {
    {"context", &Shape::context},
    {"inContext", &Shape::context},
    {"registers per thread", &Shape::registers},
    // Kineto gives only the sum of the static and the dynamic part.
    {"shared memory", &Shape::static_shared_bytes},
    {"fromDevice", &Shape::source_device},
    {"toDevice", &Shape::target_device},
};

constexpr std::pair<std::string_view, std::uint64_t> kElementSizes[] = {
    {"Bool", 1},           {"Byte", 1},
    {"Char", 1},           {"signed char", 1},
    {"unsigned char", 1},  {"Half", 2},
    {"BFloat16", 2},       {"Short", 2},
    {"short int", 2},      {"UInt16", 2},
    {"Float", 4},          {"Int", 4},
    {"UInt32", 4},         {"unsigned int", 4},
    {"Double", 8},         {"Long", 8},
    {"long int", 8},       {"UInt64", 8},
    {"ComplexFloat", 8},   {"complex<float>", 8},
    {"ComplexDouble", 16}, {"complex<double>", 16},
};

template <class T, std::size_t kSize>
T LookUpIgnoringCase(const std::pair<std::string_view, T> (&table)[kSize], std::string_view name) {
  for (const auto& [known, value] : table) {
    if (known.size() == name.size() &&
        absl::EqualsIgnoreCase({known.data(), known.size()}, {name.data(), name.size()}))
      return value;
  }
  return T{};
}

// Counts from 1, and gives 0 for a name that is not listed.
std::uint32_t PlaceAmong(std::initializer_list<std::string_view> names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? 0 : static_cast<std::uint32_t>(found - names.begin()) + 1;
}

std::uint32_t KinetoMemoryKind(std::string_view name) {
  return PlaceAmong(
      {"Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"},
      name);
}

std::optional<std::uint64_t> AmountOf(const JsonScalar& value) {
  const std::optional<std::int64_t> number = value.Integer();
  if (!number || *number < 0) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

// Old releases write ids as strings, and a stream's as "stream 7".
std::uint32_t KinetoId(const JsonScalar& value) {
  const std::string_view text = value.text();
  const JsonScalar last_word = text.empty() ? value : JsonScalar(text.substr(text.rfind(' ') + 1));
  return static_cast<std::uint32_t>(last_word.Integer().value_or(0));
}

std::optional<std::uint64_t> BoundedProduct(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kMaxAmount) return std::nullopt;
  return product;
}

}  // namespace

std::optional<std::uint64_t> KinetoEvent::Elements::Bytes() const {
  std::string_view plain = type;
  if (StartsWith(plain, "c10::")) plain.remove_prefix(5);
  const std::uint64_t size =
      StartsWith(plain, "Float8_") ? 1 : LookUpIgnoringCase(kElementSizes, plain);
  return count && size != 0 ? BoundedProduct(*count, size) : std::nullopt;
}

void KinetoEvent::Take(const JsonStep* steps, std::size_t depth, const JsonScalar& value) {
  const std::string_view key = steps[0].key;
  if (depth > 1) {
    if (key != "args") return;
    return depth == 2 ? TakeArgument(steps[1].key, value) : TakeListed(steps + 1, depth - 1, value);
  }
  if (key == "ph") {
    phase = value.text();
  } else if (key == "name") {
    name = value.text();
  } else if (key == "cat") {
    category = LookUpIgnoringCase(kKinetoCategories, value.text());
  } else if (key == "ts") {
    start_ns = value.Thousandfold();
  } else if (key == "dur") {
    duration_ns = value.Thousandfold();
  } else if (key == "tid") {
    tid = KinetoId(value);
  } else if (key == "pid") {
    pid = KinetoId(value);
    // The profiler that came before Kineto has no categories.
    if (value.text() == "CPU functions") category = Category::kOperator;
  }
}

void KinetoEvent::TakeArgument(std::string_view key, const JsonScalar& value) {
  if (key == "correlation") {
    correlation = KinetoId(value);
  } else if (key == "device" || key == "inDevice") {
    device = KinetoId(value);
  } else if (key == "stream") {
    stream = KinetoId(value);
  } else if (key == "bytes") {
    bytes = AmountOf(value);
  } else if (key == "graph node id") {
    shape.graph_node = AmountOf(value).value_or(0);
  } else if (key == "name") {
    label = value.text();
  } else if (key == "Collective name") {
    collective = value.text();
  } else if (key == "Process Group Name") {
    group_name = value.text().substr(0, kMaxGroupTextBytes);
  } else if (key == "Process Group Ranks") {
    group_ranks = value.text().substr(0, kMaxGroupTextBytes);
  } else if (key == "In msg nelems") {
    message.count = AmountOf(value);
  } else if (key == "dtype") {
    message.type = value.text();
  } else if (const auto field = LookUpIgnoringCase(kKinetoShapeFields, key)) {
    shape.*field = KinetoId(value);
  }
}

// `steps` begin with the argument's key.
void KinetoEvent::TakeListed(const JsonStep* steps, std::size_t depth, const JsonScalar& value) {
  const std::string_view key = steps[0].key;
  const std::size_t index = steps[1].index;
  if (key == "grid" && index < 3) {
    *std::array{&shape.grid_x, &shape.grid_y, &shape.grid_z}[index] = KinetoId(value);
  } else if (key == "block" && index < 3) {
    *std::array{&shape.block_x, &shape.block_y, &shape.block_z}[index] = KinetoId(value);
  } else if (key == "Process Group Ranks" && group_ranks.size() < kMaxGroupTextBytes) {
    group_ranks += std::to_string(KinetoId(value)) + ",";
  } else if (key == "Input type" && index == 0) {
    first_input.type = value.text();
  } else if ((key == "Input Dims" || key == "Input dims") && index == 0 && depth == 3) {
    if (steps[2].index == 0) first_input.count = 1;
    const std::optional<std::uint64_t> extent = AmountOf(value);
    const std::optional<std::uint64_t> so_far = first_input.count;
    first_input.count = so_far && extent ? BoundedProduct(*so_far, *extent) : std::nullopt;
  }
}

void DescribeKinetoTransfer(std::string_view name, Shape& shape) {
  constexpr std::string_view kCopyPrefix = "Memcpy ";
  constexpr std::string_view kArrow = " -> ";
  if (StartsWith(name, kCopyPrefix)) {
    shape.type =
        PlaceAmong({"HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"},
                   name.substr(kCopyPrefix.size(), 4));
  }
  const std::size_t open = name.find('(');
  if (open == std::string_view::npos || name.back() != ')') return;
  std::string_view memory = name.substr(open + 1, name.size() - open - 2);
  if (const std::size_t arrow = memory.find(kArrow); arrow != std::string_view::npos) {
    shape.source_memory = KinetoMemoryKind(memory.substr(0, arrow));
    memory.remove_prefix(arrow + kArrow.size());
  }
  shape.target_memory = KinetoMemoryKind(memory);
}

std::uint32_t KinetoSyncType(std::string_view name) {
  return PlaceAmong({"Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"}, name);
}

}  // namespace gpuprof::impl
