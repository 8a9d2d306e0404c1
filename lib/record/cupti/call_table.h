// What gpuprof knows of each CUDA call, by CUPTI's callback id. Ids are renamed between versions,
// so the table is made from the names that the loaded library gives.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/format/schema.h"
#include "lib/record/cupti/library.h"

namespace gpuprof::impl {

// Only the driver's calls have roles, since the runtime's do their work through them.
enum class CallRole : std::uint8_t {
  kNone,
  kLaunch,
  kLaunchEx,
  kTransfer,  // a copy or a memset
  kSync,
  kOrdered,  // a prefetch or an event's record, whose place in its stream the reader needs
  kAllocate,
  kFree,
  // These are watched between Sessions too, for what they tell of later work.
  kGraphLaunch,
  kInstantiate,
  kUpdateGraph,
  kUpdateChildGraph,
  kUpdateKernelNode,
  kUpdateTransferNode,
  kUpdateNode,
  kEnableNode,
  kBeginCapture,
  kEndCapture,
  kSetKernelAttribute,
  kSetCacheConfig,
  kProfilerStart,
  kProfilerStop,
};
constexpr bool IsLaunch(CallRole role) {
  return role == CallRole::kLaunch || role == CallRole::kLaunchEx;
}
constexpr bool WatchedAlways(CallRole role) { return role >= CallRole::kGraphLaunch; }

// When a call gets a stack, by default.
enum class StackRule : std::uint8_t { kNever, kIfFailed, kSampled, kAlways };

struct CallInfo {
  // A call's parameters lie in a struct of 8-byte words; these two stand for no word.
  static constexpr std::int8_t kNoWord = -1;
  static constexpr std::int8_t kDefaultStream = -2;

  std::string name;  // empty for an id that CUPTI does not have
  CallRole role = CallRole::kNone;
  std::int8_t stream_word = kNoWord;
  std::int8_t amount_word = kNoWord;  // if this parameter is 0, the call does nothing
  std::uint8_t sync = 0;              // a SyncType, or 0
  bool muted = false;                 // one of kMutedCalls
  bool per_thread_stream = false;     // stream 0 is the thread's own
  StackRule stack = StackRule::kNever;
  std::int8_t subject_word = kNoWord;  // the kernel or graph that it launches
  bool runtime_transfer = false;       // the runtime's copy or memset
  bool has_copy_kind = false;          // in word 3
  bool does_work = false;              // so its failure is worth a mention
};

// By CallType, then by callback id.
using CallTable = std::array<std::vector<CallInfo>, 2>;
CallTable ReadCallTable(const CuptiLibrary& cupti);

// For a trace's Status.
std::string DescribeFailure(const CallInfo& call, std::uint32_t result);

// Null for an id that is not in the table.
inline const CallInfo* FindCall(const CallTable& table, CallType type, CUpti_CallbackId id) {
  return id < table[type].size() ? &table[type][id] : nullptr;
}

// A parameter that takes, or begins, the given word.
template <class T>
T Parameter(const CUpti_CallbackData& call, int word) {
  return *reinterpret_cast<const T*>(static_cast<const std::uint64_t*>(call.functionParams) + word);
}

}  // namespace gpuprof::impl
