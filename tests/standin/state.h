// What the stand-in's parts share.
#pragma once

#include <cupti_activity.h>

#include <cstring>
#include <string>

#include "tests/standin/standin.h"

namespace standin {

Machine& TheMachine();
std::uint64_t Now();
// Counts the call, and applies its fault. Returns the result that it must give, or 0.
int Enter(const char* function);
bool LosingKernels();

void Notify(int domain, std::uint32_t id, const void* data);
// The domain and callback id for a name without its version suffix.
std::pair<CUpti_CallbackDomain, std::uint32_t> CallbackOf(const std::string& name);
const char* CallbackName(CUpti_CallbackDomain domain, std::uint32_t id);

// Puts a record in the open buffer if its kind is on. A running kernel holds that buffer back.
void Emit(const void* record, bool running = false);
std::size_t RecordBytes(CUpti_ActivityKind kind);
// Gives the client a buffer that `fill` has filled, given the memory and its size.
void DeliverDirectly(std::size_t (*fill)(std::uint8_t*, std::size_t, void*), void* argument);

template <class T>
T Blank(CUpti_ActivityKind kind) {
  T record;
  std::memset(static_cast<void*>(&record), 0, sizeof record);
  record.kind = kind;
  return record;
}

}  // namespace standin
