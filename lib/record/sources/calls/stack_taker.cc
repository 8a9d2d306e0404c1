#include "lib/record/sources/calls/stack_taker.h"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace gpuprof::impl {
namespace {

using StackSlot = StackTaker::Memo::Slot;

// Unoptimized Thrust puts about 25 frames between a program and its launch.
constexpr std::size_t kMaxCallers = 40;
constexpr std::size_t kMaxUnwound = kMaxCallers + 16;
constexpr std::size_t kMaxRememberedStacks = 1024;
constexpr std::ptrdiff_t kMaxStacksAlike = 32;

// Each return address, with the place where a call instruction that pushes it would have put it.
std::vector<StackSlot> UnwindStack() {
  struct Frames {
    std::array<StackSlot, kMaxUnwound> slots;
    std::size_t size = 0;
  } frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& out = *static_cast<Frames*>(argument);
        const std::uint64_t address = _Unwind_GetIP(context);
        if (address == 0) return _URC_END_OF_STACK;
        const auto* top = reinterpret_cast<const std::uint64_t*>(_Unwind_GetCFA(context));
        out.slots[out.size++] = {top - 1, address};
        return out.size < out.slots.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &frames);
  return {frames.slots.begin(), frames.slots.begin() + frames.size};
}

// From the inside out, since each address vouches for the frame that holds the next.
[[gnu::no_sanitize_address]] bool IsOnStack(const std::vector<StackSlot>& slots) {
  for (const StackSlot& slot : slots) {
    if (*slot.address != slot.value) return false;
  }
  return !slots.empty();
}

}  // namespace

StackTaker::Callers StackTaker::CallersAmong(const std::vector<StackSlot>& frames,
                                             CallType type) const {
  const auto in_cuda = [&](const StackSlot& frame) {
    const auto holds = [&](const ModuleInfo& module) {
      return module.begin <= frame.value && frame.value < module.end;
    };
    return holds(driver_) || holds(cupti_);
  };
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(), in_cuda);
  if (outermost == frames.rend()) return {};
  auto frame = outermost.base();
  // The runtime's function is a frame of its own, and may be linked into the application.
  if (type == kRuntimeCall && frame != frames.end()) ++frame;
  Callers callers;
  for (; frame != frames.end() && callers.size() < kMaxCallers; ++frame)
    callers.push_back(frame->value);
  return callers;
}

const StackTaker::Callers& StackTaker::Take(CallType type, std::uint64_t subject,
                                            Memo& memo) const {
  // Only a stack of the same depth is compared, so that no slot lies outside the live frames.
  const auto* here = static_cast<const std::uint64_t*>(__builtin_frame_address(0));
  constexpr int kAddressBits = 48;
  const std::uint64_t key = reinterpret_cast<std::uintptr_t>(here) ^
                            (subject * 0x9E3779B97F4A7C15) >> kAddressBits << kAddressBits;
  const auto [first, last] = memo.stacks.equal_range(key);
  for (auto known = first; known != last; ++known) {
    if (IsOnStack(known->second.slots)) return known->second.callers;
  }

  std::vector<StackSlot> slots = UnwindStack();
  Callers callers = CallersAmong(slots, type);
  const auto outlives_this_call = [&](const StackSlot& slot) { return slot.address > here; };
  slots.erase(slots.begin(), std::find_if(slots.begin(), slots.end(), outlives_this_call));
  // Return addresses lie elsewhere in a signal's frame, and on processors with a link register.
  if (!IsOnStack(slots)) return memo.unremembered = std::move(callers);
  if (std::distance(first, last) >= kMaxStacksAlike) memo.stacks.erase(key);
  if (memo.stacks.size() >= kMaxRememberedStacks) memo.stacks.clear();
  return memo.stacks.emplace(key, Memo::Stack{std::move(slots), std::move(callers)})
      ->second.callers;
}

}  // namespace gpuprof::impl
