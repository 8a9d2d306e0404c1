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

std::int64_t SteadyNs();
int ContextError();
void InvalidateCaptures();
// CUPTI forgets the graphs that it saw being instantiated.
void OnFinalize();
// Emits the records of those that have run by now.
void FinishConditionalBodies();

struct CallbackId {
  CUpti_CallbackDomain domain;
  std::uint32_t id;
};
// Returns whether the callback was enabled.
bool Notify(int domain, std::uint32_t id, const void* data);
// How often cuptiEnableCallback has switched one off. Unsubscribing does not count.
int CallbacksSwitchedOff();
void NotifyResource(std::uint32_t id, void* descriptor = nullptr);
// For a runtime call's name without its version suffix, or a driver call's whole name.
CallbackId CallbackOf(const std::string& name);
const char* CallbackName(CUpti_CallbackDomain domain, std::uint32_t id);

// Puts a record in the open buffer if its kind is on. A running kernel holds that buffer back,
// and all later ones; other work does so for `hold_ns`.
void Emit(const void* record, bool running = false, std::int64_t hold_ns = 0);
std::size_t RecordBytes(CUpti_ActivityKind kind);
// Gives the client a buffer that `fill` has filled, given the memory and its size.
void DeliverDirectly(std::size_t (*fill)(std::uint8_t*, std::size_t, void*), void* argument);

// As CUPTI 12.8 and later lay it out.
struct CopyRecord : CUpti_ActivityMemcpy5 {
  std::uint64_t copies;
};

// What the handle of a kernel points to.
struct Function {
  std::string name;
  int blocks_per_sm = 0;
  int local_bytes = 0;
};
const Function* FunctionOf(const Kernel& kernel);
// CUPTI's ids. The context is the calling thread's.
std::uint32_t StreamId(Stream stream);
std::uint32_t CurrentContextId();
Stream StreamWithId(std::uint32_t id);
// If the stream is being captured, adds a node and returns true.
bool CaptureNode(Stream stream);

// Where a record of GPU work comes from.
struct Origin {
  std::uint32_t correlation = 0;
  std::uint32_t stream = 0;
  std::uint64_t graph_node = 0;
  // Delays count from here, so that a thread that is preempted cannot move its work later.
  std::uint64_t launched_ns = Now();
};
void EmitKernel(const Kernel& kernel, const Origin& origin);
void EmitTransfer(const Transfer& transfer, const Origin& origin);

template <class T>
T Blank(CUpti_ActivityKind kind) {
  T record;
  std::memset(static_cast<void*>(&record), 0, sizeof record);
  record.kind = kind;
  return record;
}

}  // namespace standin
