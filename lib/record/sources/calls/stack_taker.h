// Takes the application's stack from inside a CUPTI callback.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// Unwinding takes longer than a launch. So each thread remembers where a stack's return addresses
// lay, and knows the stack again if they all lie there still, which takes one load for each.
// Thread-safe.
class StackTaker {
 public:
  using Callers = std::vector<std::uint64_t>;  // return addresses, innermost first

  // One thread's stacks so far.
  struct Memo {
    struct Slot {
      const std::uint64_t* address;
      std::uint64_t value;
    };
    struct Stack {
      std::vector<Slot> slots;  // innermost first
      Callers callers;
    };

    std::unordered_multimap<std::uint64_t, Stack> stacks;
    Callers unremembered;
  };

  StackTaker(ModuleInfo driver, ModuleInfo cupti)
      : driver_(std::move(driver)), cupti_(std::move(cupti)) {}

  // The frames that made a call of this type, good until the next Take with `memo`. `subject` is
  // any number that is the same whenever the stack is, and spreads the memo.
  [[gnu::noinline]] const Callers& Take(CallType type, std::uint64_t subject, Memo& memo) const;

 private:
  [[nodiscard]] Callers CallersAmong(const std::vector<Memo::Slot>& frames, CallType type) const;

  const ModuleInfo driver_;
  const ModuleInfo cupti_;
};

}  // namespace gpuprof::impl
