// Replays the recordings in tests/data, which hold CUPTI's callbacks and records as flat JSON under
// CUPTI's field names.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "tests/standin/api_call.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

// From the recording's times to the present's, piece by piece.
using Warp = std::map<std::uint64_t, std::uint64_t>;

std::uint64_t Warped(const Warp& warp, std::uint64_t time) {
  const auto after = warp.upper_bound(time);
  if (after == warp.begin()) return after->second - (after->first - time);
  const auto before = std::prev(after);
  if (after == warp.end()) return before->second + (time - before->first);
  const double share =
      static_cast<double>(time - before->first) / static_cast<double>(after->first - before->first);
  return before->second +
         static_cast<std::uint64_t>(share * static_cast<double>(after->second - before->second));
}

struct Line {
  std::string text;
  const Warp* warp = nullptr;
  const std::map<std::uint64_t, std::uint32_t>* threads = nullptr;  // the live one for each id

  [[nodiscard]] const char* ValueOf(const std::string& key) const {
    const std::size_t at = text.find('"' + key + "\":");
    return at == std::string::npos ? "\"\"" : text.c_str() + at + key.size() + 3;
  }
  [[nodiscard]] std::uint64_t Number(const std::string& key) const {
    return std::strtoull(ValueOf(key), nullptr, 10);
  }
  [[nodiscard]] std::uint64_t Time(const std::string& key) const {
    return Number(key) == 0 ? 0 : Warped(*warp, Number(key));
  }
  [[nodiscard]] std::uint32_t Thread(const std::string& key) const {
    const auto live = threads->find(Number(key));
    // Otherwise an id that no live thread has.
    return live != threads->end() ? live->second
                                  : static_cast<std::uint32_t>(Number(key)) + (1 << 23);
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
    auto record = Work<CopyRecord>(CUPTI_ACTIVITY_KIND_MEMCPY, line);
    COPY(bytes), COPY(copyKind), COPY(srcKind), COPY(dstKind);
    Emit(&record);
  } else if (kind == "MEMSET") {
    auto record = Work<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, line);
    COPY(bytes), COPY(value), COPY(memoryKind);
    Emit(&record);
  } else if (kind == "RUNTIME" || kind == "DRIVER") {
    auto record = Timed<CUpti_ActivityAPI>(
        kind == "DRIVER" ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME, line);
    COPY(cbid), COPY(correlationId), COPY(returnValue);
    record.threadId = line.Thread("threadId");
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
    COPY(flags), COPY(id);
    record.objectId.pt.threadId = line.Thread("objectId.pt.threadId");
    record.timestamp = line.Time("timestamp");
    record.name = *line.Text("name") == '\0' ? nullptr : line.Text("name");
    Emit(&record);
  } else if (kind == "OVERHEAD") {
    UnknownRecord(CUPTI_ACTIVITY_KIND_OVERHEAD);
  }
}

// Of a call's parameters, a recording holds at most its stream and its kernel's name.
Parameters ParametersOf(const Line& call, CUlaunchConfig& config) {
  const std::string name = call.Text("functionName");
  const auto id = static_cast<std::uint32_t>(call.Number("streamId"));
  const std::uint64_t stream = id == 0 ? 0 : Word(StreamWithId(id));
  const char* symbol = call.Text("symbolName");
  const std::uint64_t function = *symbol == '\0' ? 0 : Word(FunctionOf({symbol}));
  config.hStream = reinterpret_cast<CUstream>(stream);
  if (name == "cuLaunchKernelEx") return {Word(&config), function};
  if (name.rfind("cuLaunch", 0) == 0) return {function, 0, 0, 0, 0, stream};
  if (name.rfind("cuStream", 0) == 0) return {stream};
  if (name.rfind("cuGraphInstantiate", 0) == 0) return {Word(&config.attrs)};
  if (name.rfind("cudaMemcpy", 0) == 0) return {0, 0, 1, 4};
  return {name.rfind("cuMemFree", 0) == 0 ? 1U : 0U, stream, 1};
}

void PlayCallback(const Line& line, const Line& entering) {
  CUlaunchConfig config{};
  const Parameters parameters = ParametersOf(entering, config);
  int result = static_cast<int>(line.Number("returnValue"));
  CUpti_CallbackData call{};
  call.callbackSite = &line == &entering ? CUPTI_API_ENTER : CUPTI_API_EXIT;
  call.functionName = line.Text("functionName");
  call.functionParams = parameters.data();
  call.functionReturnValue = &result;
  call.symbolName = entering.Text("symbolName");
  call.contextUid = static_cast<std::uint32_t>(line.Number("contextUid"));
  call.correlationId = static_cast<std::uint32_t>(line.Number("correlationId"));
  Notify(static_cast<int>(line.Number("domain")), static_cast<std::uint32_t>(line.Number("cbid")),
         &call);
}

// The client takes the time of a callback for itself, so callbacks are made in their order, each on
// a thread that stands for its own, and the records are then fitted to when that was.
void PlayCallbacks(const std::vector<const Line*>& callbacks, Warp& warp,
                   std::map<std::uint64_t, std::uint32_t>& threads) {
  constexpr std::uint64_t kLongestPauseNs = 20'000'000;
  std::atomic<std::size_t> turn{0};
  const auto play_own = [&](std::uint64_t thread) {
    std::vector<const Line*> open;
    for (std::size_t i = 0; i < callbacks.size(); ++i) {
      const Line& line = *callbacks[i];
      if (line.Number("threadId") != thread) continue;
      while (turn != i) std::this_thread::sleep_for(std::chrono::microseconds(100));
      threads[thread] = static_cast<std::uint32_t>(gettid());
      const std::uint64_t time = line.Number("time");
      const std::uint64_t last = warp.empty() ? time : std::min(time, warp.rbegin()->first);
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(time - last, kLongestPauseNs)));
      const bool entering = std::string(line.Text("site")) == "enter";
      if (entering) open.push_back(&line);
      // The client's time for a call lies within the recorded one.
      if (entering) warp[time] = Now();
      PlayCallback(line, *open.back());
      if (!entering) warp[time] = Now();
      if (!entering) open.pop_back();
      ++turn;
    }
  };
  std::map<std::uint64_t, std::thread> players;
  for (const Line* line : callbacks) {
    const std::uint64_t thread = line->Number("threadId");
    if (players.count(thread) == 0) players[thread] = std::thread(play_own, thread);
  }
  for (auto& [thread, player] : players) player.join();
}

}  // namespace

void Replay(const std::string& jsonl_path) {
  Init();
  Warp warp;
  std::map<std::uint64_t, std::uint32_t> threads;
  std::vector<Line> lines;
  std::ifstream file(jsonl_path);
  for (std::string text; std::getline(file, text);) lines.push_back({text, &warp, &threads});

  std::vector<const Line*> callbacks;
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  for (const Line& line : lines) {
    if (std::string(line.Text("kind")) == "callback") callbacks.push_back(&line);
    if (line.Number("start") != 0) first = std::min(first, line.Number("start"));
    last = std::max({last, line.Number("end"), line.Number("timestamp")});
  }
  PlayCallbacks(callbacks, warp, threads);
  if (warp.empty()) warp[first] = Now();
  for (const Line& line : lines) Play(line);
  while (Now() < Warped(warp, last)) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace standin
