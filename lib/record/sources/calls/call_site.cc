#include "lib/record/sources/calls/call_site.h"

#include <unwind.h>

#include <array>

namespace gpuprof::impl {

std::vector<std::uint64_t> CallersOf(const ModuleInfo& driver, const ModuleInfo& cupti,
                                     int skipped) {
  struct Stack {
    std::array<std::uint64_t, 24> frames;
    std::size_t size = 0;
  } stack;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& out = *static_cast<Stack*>(argument);
        out.frames[out.size++] = _Unwind_GetIP(context);
        return out.size < out.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &stack);
  constexpr std::size_t kKept = 3;
  std::size_t first = stack.size;
  for (std::size_t i = 0; i < stack.size; ++i) {
    for (const ModuleInfo* module : {&driver, &cupti}) {
      if (module->begin <= stack.frames[i] && stack.frames[i] < module->end)
        first = i + 1 + static_cast<std::size_t>(skipped);
    }
  }
  std::vector<std::uint64_t> callers;
  for (std::size_t i = first; i < stack.size && callers.size() < kKept && stack.frames[i] != 0;
       ++i) {
    callers.push_back(stack.frames[i]);
  }
  return callers;
}

}  // namespace gpuprof::impl
