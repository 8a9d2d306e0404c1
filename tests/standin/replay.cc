// Replays the recordings in tests/data, which hold CUPTI's records as flat JSON under CUPTI's field
// names.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>
#include <vector>

#include "tests/standin/state.h"

namespace standin {
namespace {

struct Line {
  std::string text;
  std::uint64_t shift = 0;

  [[nodiscard]] const char* ValueOf(const std::string& key) const {
    const std::size_t at = text.find('"' + key + "\":");
    return at == std::string::npos ? "\"\"" : text.c_str() + at + key.size() + 3;
  }
  [[nodiscard]] std::uint64_t Number(const std::string& key) const {
    return std::strtoull(ValueOf(key), nullptr, 10);
  }
  [[nodiscard]] std::uint64_t Time(const std::string& key) const {
    return Number(key) == 0 ? 0 : Number(key) + shift;
  }
  [[nodiscard]] const char* Text(const std::string& key) const {
    static auto& kept = *new std::set<std::string>;
    const std::string rest = ValueOf(key) + 1;
    return kept.insert(rest.substr(0, rest.find('"'))).first->c_str();
  }
};

#define COPY(field) record.field = static_cast<decltype(record.field)>(line.Number(#field))

template <class T>
T Timed(CUpti_ActivityKind kind, const Line& line) {
  auto record = Blank<T>(kind);
  record.start = line.Time("start");
  record.end = line.Time("end");
  return record;
}

template <class T>
T Work(CUpti_ActivityKind kind, const Line& line) {
  auto record = Timed<T>(kind, line);
  COPY(deviceId), COPY(contextId), COPY(streamId), COPY(correlationId), COPY(graphId),
      COPY(graphNodeId);
  return record;
}

void Play(const Line& line) {
  const std::string kind = line.Text("kind");
  if (kind == "CONCURRENT_KERNEL") {
    auto record = Work<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, line);
    COPY(gridX), COPY(gridY), COPY(gridZ), COPY(blockX), COPY(blockY), COPY(blockZ),
        COPY(registersPerThread);
    record.name = line.Text("name");
    Emit(&record);
  } else if (kind == "MEMCPY") {
    auto record = Work<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, line);
    COPY(bytes), COPY(copyKind), COPY(srcKind), COPY(dstKind);
    Emit(&record);
  } else if (kind == "MEMSET") {
    auto record = Work<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, line);
    COPY(bytes), COPY(value), COPY(memoryKind);
    Emit(&record);
  } else if (kind == "RUNTIME" || kind == "DRIVER") {
    auto record = Timed<CUpti_ActivityAPI>(
        kind == "DRIVER" ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME, line);
    COPY(cbid), COPY(threadId), COPY(correlationId), COPY(returnValue);
    record.threadId += 1 << 23;  // so that it is no live thread's
    Emit(&record);
  } else if (kind == "SYNCHRONIZATION") {
    auto record = Timed<CUpti_ActivitySynchronization>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, line);
    COPY(type), COPY(correlationId), COPY(contextId), COPY(streamId);
    Emit(&record);
  } else if (kind == "MEMORY2") {
    auto record = Blank<CUpti_ActivityMemory3>(CUPTI_ACTIVITY_KIND_MEMORY2);
    COPY(memoryOperationType), COPY(memoryKind), COPY(correlationId), COPY(address), COPY(bytes),
        COPY(deviceId), COPY(streamId);
    record.timestamp = line.Time("timestamp");
    Emit(&record);
  } else if (kind == "UNIFIED_MEMORY_COUNTER") {
    auto record = Timed<CUpti_ActivityUnifiedMemoryCounter2>(
        CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, line);
    COPY(counterKind), COPY(value), COPY(address), COPY(srcId), COPY(dstId), COPY(flags);
    Emit(&record);
  } else if (kind == "MARKER") {
    auto record = Blank<CUpti_ActivityMarker2>(CUPTI_ACTIVITY_KIND_MARKER);
    COPY(flags), COPY(id), COPY(objectId.pt.threadId);
    record.objectId.pt.threadId += 1 << 23;
    record.timestamp = line.Time("timestamp");
    record.name = *line.Text("name") == '\0' ? nullptr : line.Text("name");
    Emit(&record);
  } else if (kind == "OVERHEAD") {
    UnknownRecord(CUPTI_ACTIVITY_KIND_OVERHEAD);
  }
}

}  // namespace

void Replay(const std::string& jsonl_path) {
  Init();
  std::vector<Line> lines;
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  std::ifstream file(jsonl_path);
  for (std::string text; std::getline(file, text);) {
    const Line& line = lines.emplace_back(Line{text});
    if (line.Number("start") != 0) first = std::min(first, line.Number("start"));
    last = std::max(last, line.Number("end"));
  }
  const std::uint64_t shift = Now() - first;
  for (const Line& line : lines) Play({line.text, shift});
  while (Now() < last + shift) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace standin
