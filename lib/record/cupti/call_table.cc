#include "lib/record/cupti/call_table.h"

#include <cupti.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "lib/base/muted_calls.h"
#include "lib/base/names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Role = CallRole;
constexpr std::int8_t kNoWord = CallInfo::kNoWord;
constexpr std::int8_t kDefault = CallInfo::kDefaultStream;

struct Rule {
  const char* glob;  // of the driver's name, without _ptsz or _ptds
  Role role;
  std::int8_t stream_word = kNoWord;
  std::int8_t amount_word = kNoWord;
  std::uint8_t sync = 0;
};

// The first that matches holds. A rule that reads a parameter names the exact version of its call,
// so that a later one with another layout is not misread.
constexpr Rule kDriverRules[] = {
    {"cuLaunchKernel", Role::kLaunch, 5},
    {"cuLaunchCooperativeKernel", Role::kLaunch, 5},
    {"cuLaunchKernelEx", Role::kLaunchEx},
    {"cuMemcpy", Role::kTransfer, kDefault, 2},
    {"cuMemcpyAsync", Role::kTransfer, 3, 2},
    {"cuMemcpyHtoD_v2", Role::kTransfer, kDefault, 2},
    {"cuMemcpyDto?_v2", Role::kTransfer, kDefault},
    {"cuMemcpyHtoDAsync_v2", Role::kTransfer, 3, 2},
    {"cuMemcpyDto?Async_v2", Role::kTransfer, 3, 2},
    {"cuMemcpy?DAsync_v2", Role::kTransfer, 1},
    {"cuMemcpyPeerAsync", Role::kTransfer, 5, 4},
    {"cuMemcpyBatchAsync_v2", Role::kTransfer, 7, 3},
    {"cuMemsetD8_v2", Role::kTransfer, kDefault, 2},
    {"cuMemsetD??_v2", Role::kTransfer, kDefault, 2},
    {"cuMemsetD8Async", Role::kTransfer, 3, 2},
    {"cuMemsetD??Async", Role::kTransfer, 3, 2},
    {"cuMemsetD2D*Async", Role::kTransfer, 5},
    {"cuMemcpy*", Role::kTransfer},
    {"cuMemset*", Role::kTransfer},
    {"cuEventSynchronize", Role::kSync, kNoWord, kNoWord, kEventSync},
    {"cuEventQuery", Role::kSync, kNoWord, kNoWord, kEventSync},
    {"cuStreamWaitEvent", Role::kSync, 0, kNoWord, kStreamWaitsForEvent},
    {"cuStreamSynchronize", Role::kSync, 0, kNoWord, kStreamSync},
    {"cuStreamQuery", Role::kSync, 0, kNoWord, kStreamSync},
    {"cuCtxSynchronize*", Role::kSync, kNoWord, kNoWord, kContextSync},
    {"cuEventRecord", Role::kOrdered, 1},
    {"cuEventRecordWithFlags", Role::kOrdered, 1},
    {"cuMemPrefetchAsync", Role::kOrdered, 3},
    {"cuMemPrefetchAsync_v2", Role::kOrdered, 4},
    {"cuMemPrefetchBatchAsync", Role::kOrdered, 7},
    {"cuMemDiscardAndPrefetchBatchAsync", Role::kOrdered, 7},
    {"cuMemAlloc*", Role::kAllocate},
    {"cuMemHostAlloc", Role::kAllocate},
    {"cuMemHostRegister*", Role::kAllocate},
    {"cu*Array*Create*", Role::kAllocate},
    {"cuMemFree_v2", Role::kFree, kNoWord, 0},
    {"cuMemFreeHost", Role::kFree, kNoWord, 0},
    {"cuGraphLaunch", Role::kGraphLaunch, 1},
    {"cuGraphInstantiate*", Role::kInstantiate},
    {"cuGraphExecUpdate*", Role::kUpdateGraph},
    {"cuGraphExecChildGraphNodeSetParams", Role::kUpdateChildGraph},
    {"cuGraphExecKernelNodeSetParams_v2", Role::kUpdateKernelNode},
    {"cuGraphExecMem???NodeSetParams*", Role::kUpdateTransferNode},
    {"cuGraphExecNodeSetParams", Role::kUpdateNode},
    {"cuGraphNodeSetEnabled", Role::kEnableNode},
    {"cuStreamBeginCapture*", Role::kBeginCapture},
    {"cuStreamEndCapture", Role::kEndCapture},
    {"cuFuncSetAttribute", Role::kSetKernelAttribute},
    {"cuKernelSetAttribute", Role::kSetKernelAttribute},
    {"cu*SetCacheConfig", Role::kSetCacheConfig},
    {"cuProfilerStart", Role::kProfilerStart},
    {"cuProfilerStop", Role::kProfilerStop},
};
static_assert(offsetof(cuLaunchKernel_params, hStream) == 5 * 8);
static_assert(offsetof(cuLaunchCooperativeKernel_params, hStream) == 5 * 8);
static_assert(offsetof(cuMemcpyPeerAsync_params, hStream) == 5 * 8);
static_assert(offsetof(cuMemsetD2D16Async_params, hStream) == 5 * 8);
static_assert(offsetof(cuMemsetD8Async_params, hStream) == 3 * 8);
static_assert(offsetof(cuMemPrefetchAsync_params, hStream) == 3 * 8);

StackRule StackRuleOf(std::string_view call) {
  // Any copy may turn out to wait, and so may a memset that is not asynchronous.
  if (IsAllocatingCall(call) || IsFreeingCall(call)) return StackRule::kAlways;
  if (MatchesAnyGlob({"cuMemset*Async", "cudaMemset*Async", "*Launch*", "cu*Prefetch*",
                      "cu*StreamAddCallback"},
                     call))
    return StackRule::kSampled;
  if (MatchesAnyGlob({"cuMemcpy*", "cudaMemcpy*", "cuMemset*", "cudaMemset*", "*Synchronize",
                      "cudaDeviceReset"},
                     call))
    return StackRule::kAlways;
  // These return a text or a struct, and no error code.
  const bool cannot_fail = MatchesAnyGlob({"cudaGetError*", "cudaCreateChannelDesc"}, call);
  return cannot_fail ? StackRule::kNever : StackRule::kIfFailed;
}

std::int8_t SubjectWordOf(std::string_view call) {
  if (MatchesAnyGlob({"cuLaunchKernelEx", "cudaLaunchKernelExC"}, call)) return 1;
  return MatchesAnyGlob({"*Launch*Kernel", "*GraphLaunch"}, call) ? 0 : kNoWord;
}

void ApplyDriverRules(std::string_view name, CallInfo& call) {
  for (const Rule& rule : kDriverRules) {
    if (!GlobMatch(rule.glob, name)) continue;
    call.role = rule.role;
    call.stream_word = rule.stream_word;
    call.amount_word = rule.amount_word;
    call.sync = rule.sync;
    break;
  }
  // cuMemcpyDtoA has an offset where the other two have their size.
  if (MatchesAnyGlob({"cuMemcpyDtoH_v2", "cuMemcpyDtoD_v2"}, name)) call.amount_word = 2;
}

CallInfo Describe(CallType type, std::string_view name) {
  CallInfo call;
  call.name = name;
  const std::string_view plain = PlainCallName(name);
  const std::size_t suffix = std::min(name.find("_ptsz"), name.find("_ptds"));
  call.per_thread_stream = suffix != std::string_view::npos;
  call.muted = std::count(std::begin(kMutedCalls), std::end(kMutedCalls), plain) != 0;
  call.stack = StackRuleOf(plain);
  call.subject_word = SubjectWordOf(plain);
  call.does_work = MatchesAnyGlob({"*Launch*", "*Memcpy*", "*Memset*", "*Malloc*", "*Alloc",
                                   "cuMemAlloc*", "*Free*", "*Prefetch*", "*Synchronize"},
                                  plain);
  if (type == kDriverCall) {
    ApplyDriverRules(name.substr(0, suffix), call);
  } else {
    call.runtime_transfer = MatchesAnyGlob({"cudaMemcpy*", "cudaMemset*"}, plain);
    call.has_copy_kind = MatchesAnyGlob({"cudaMemcpy", "cudaMemcpyAsync"}, plain);
  }
  return call;
}

}  // namespace

std::string DescribeFailure(const CallInfo& call, std::uint32_t result) {
  return std::string(PlainCallName(call.name)) + " failed with CUDA error " +
         std::to_string(result) + ".";
}

CallTable ReadCallTable(const CuptiLibrary& cupti) {
  // Ids are dense, so a long run of unknown ones is the end.
  constexpr CUpti_CallbackId kLongestHole = 1024;
  CallTable table;
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    const auto domain =
        type == kRuntimeCall ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
    for (CUpti_CallbackId id = 1; id < table[type].size() + kLongestHole; ++id) {
      const char* name = nullptr;
      if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
      // Some releases answer for any id, with a placeholder.
      if (!Contains(name, "cu")) continue;
      table[type].resize(id + 1);
      table[type][id] = Describe(type, name);
    }
  }
  return table;
}

}  // namespace gpuprof::impl
