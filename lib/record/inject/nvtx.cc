// NVTX's calls, for a process whose NVTX_INJECTION64_PATH names libgpuprof.so.

#define NVTX_NO_IMPL
#include <gpuprof/version.h>
#include <nvtx3/nvToolsExt.h>

#include <cstddef>
#include <optional>
#include <string>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/api/range_stack.h"
#include "lib/record/inject/injection.h"
#include "lib/record/inject/nvtx_payload.h"
#include "lib/record/session/runtime.h"

namespace gpuprof::impl {
namespace {

// The handle of a domain or a registered string is its text, which is kept for good.
using Domain = const char*;

const Bridge& Receiver() {
  const Bridge* bridge = Runtime::Get().injection().nvtx_receiver.load(std::memory_order_acquire);
  return bridge != nullptr ? *bridge : OwnBridge();
}

struct Payloads {
  const NvtxPayload* first;
  std::size_t count;
};

std::string Utf8(const wchar_t* text) {
  std::string out;
  for (; text != nullptr && *text != 0; ++text) AppendUtf8(static_cast<char32_t>(*text), out);
  return out;
}

// An event's text and number, from any of NVTX's ways to give them.
class Message {
 public:
  Message(Domain, const char* text) : text_(text) {}
  Message(Domain, const wchar_t* text) : converted_(Utf8(text)) {}
  Message(Domain domain, Payloads payloads) { Read(domain, payloads); }
  Message(Domain domain, const nvtxEventAttributes_t* event) {
    if (event == nullptr) return;
    is_own_range_ = event->category == kNvtxCategoryOfRange;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) text_ = event->message.ascii;
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) converted_ = Utf8(event->message.unicode);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
      text_ = reinterpret_cast<const char*>(event->message.registered);
    switch (event->payloadType) {
      case NVTX_PAYLOAD_TYPE_INT64:
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
        number_ = event->payload.llValue;
        break;
      case NVTX_PAYLOAD_TYPE_INT32:
        number_ = event->payload.iValue;
        break;
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        number_ = event->payload.uiValue;
        break;
      case kNvtxPayloadTypeExtended:
        Read(domain, {reinterpret_cast<const NvtxPayload*>(event->payload.ullValue),
                      static_cast<std::uint32_t>(event->reserved0)});
        break;
      default:
        break;
    }
  }

  [[nodiscard]] const char* text() const { return text_ != nullptr ? text_ : converted_.c_str(); }
  [[nodiscard]] const std::int64_t* number() const { return number_ ? &*number_ : nullptr; }
  [[nodiscard]] bool is_own_range() const { return is_own_range_; }

 private:
  void Read(Domain domain, Payloads payloads) {
    const PayloadFacts facts = ReadPayloads(domain, payloads.first, payloads.count);
    number_ = facts.bytes;
    if (facts.message != nullptr) text_ = facts.message;
  }

  const char* text_ = nullptr;
  std::string converted_;
  std::optional<std::int64_t> number_;
  bool is_own_range_ = false;
};

template <class T>
const char* Intern(T text) {
  const char* handle = nullptr;
  Quietly([&] {
    handle = Runtime::Get().injection().texts.Intern(Message(nullptr, text).text())->c_str();
  });
  return handle;
}

template <class T>
std::uint64_t Begin(const Bridge& bridge, Domain domain, T what, RangeType type) {
  std::uint64_t id = 0;
  Quietly([&] {
    const Message message(domain, what);
    if (type == kStartEnd && message.is_own_range()) type = kPushPop;
    id = bridge.begin(domain == nullptr ? "" : domain, message.text(), type, message.number());
  });
  return id;
}

template <class T>
void Mark(Domain domain, T what) {
  Begin(Receiver(), domain, what, kMark);
}

template <class T>
nvtxRangeId_t Start(Domain domain, T what) {
  return Begin(Receiver(), domain, what, kStartEnd);
}

void End(Domain, nvtxRangeId_t id) {
  if (id != 0) Receiver().end(id);
}

template <class T>
int Push(Domain domain, T what) {
  const Bridge& bridge = Receiver();
  int depth = -1;
  Quietly([&] {
    depth =
        RangeStack::OfThisThread().Push(domain, Begin(bridge, domain, what, kPushPop), bridge.end);
  });
  return depth;
}

int Pop(Domain domain) {
  int depth = -1;
  Quietly([&] { depth = RangeStack::OfThisThread().Pop(domain); });
  return depth;
}

template <class T>
void NameOsThread(std::uint32_t thread, T name) {
  Quietly([&] { Receiver().name_thread(thread, Message(nullptr, name).text()); });
}

void NameStreamThrough(const Bridge& bridge, const void* stream, const char* name) {
  const bool takes_names = bridge.size > offsetof(Bridge, name_stream);
  if (takes_names) bridge.name_stream(stream, name);
}

template <class T>
void NameStream(const void* stream, T name) {
  Quietly([&] { NameStreamThrough(Receiver(), stream, Message(nullptr, name).text()); });
}

template <class T>
const char* RegisterString(Domain, T text) {
  return Intern(text);
}

// The same function, in the default domain.
template <auto Function, class T>
auto Plain(T what) {
  return Function(nullptr, what);
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }
  template <class F>
  void Set(unsigned id, F* function) {
    if (id < size_ && slots_[id] != nullptr)
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

void Install(const NvtxExportTableCallbacks& callbacks) {
  using Ex = const nvtxEventAttributes_t*;
  using A = const char*;
  using W = const wchar_t*;
  Table core(callbacks, NVTX_CB_MODULE_CORE);
  core.Set(NVTX_CBID_CORE_MarkEx, Plain<Mark<Ex>, Ex>);
  core.Set(NVTX_CBID_CORE_MarkA, Plain<Mark<A>, A>);
  core.Set(NVTX_CBID_CORE_MarkW, Plain<Mark<W>, W>);
  core.Set(NVTX_CBID_CORE_RangeStartEx, Plain<Start<Ex>, Ex>);
  core.Set(NVTX_CBID_CORE_RangeStartA, Plain<Start<A>, A>);
  core.Set(NVTX_CBID_CORE_RangeStartW, Plain<Start<W>, W>);
  core.Set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { End(nullptr, id); });
  core.Set(NVTX_CBID_CORE_RangePushEx, Plain<Push<Ex>, Ex>);
  core.Set(NVTX_CBID_CORE_RangePushA, Plain<Push<A>, A>);
  core.Set(NVTX_CBID_CORE_RangePushW, Plain<Push<W>, W>);
  core.Set(
      NVTX_CBID_CORE_RangePop, +[] { return Pop(nullptr); });
  core.Set(NVTX_CBID_CORE_NameOsThreadA, NameOsThread<A>);
  core.Set(NVTX_CBID_CORE_NameOsThreadW, NameOsThread<W>);
  Table driver(callbacks, NVTX_CB_MODULE_CUDA);
  driver.Set(NVTX_CBID_CUDA_NameCuStreamA, NameStream<A>);
  driver.Set(NVTX_CBID_CUDA_NameCuStreamW, NameStream<W>);
  Table runtime(callbacks, NVTX_CB_MODULE_CUDART);
  runtime.Set(NVTX_CBID_CUDART_NameCudaStreamA, NameStream<A>);
  runtime.Set(NVTX_CBID_CUDART_NameCudaStreamW, NameStream<W>);
  Table domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.Set(NVTX_CBID_CORE2_DomainMarkEx, Mark<Ex>);
  domains.Set(NVTX_CBID_CORE2_DomainRangeStartEx, Start<Ex>);
  domains.Set(NVTX_CBID_CORE2_DomainRangeEnd, End);
  domains.Set(NVTX_CBID_CORE2_DomainRangePushEx, Push<Ex>);
  domains.Set(NVTX_CBID_CORE2_DomainRangePop, Pop);
  domains.Set(NVTX_CBID_CORE2_DomainRegisterStringA, RegisterString<A>);
  domains.Set(NVTX_CBID_CORE2_DomainRegisterStringW, RegisterString<W>);
  domains.Set(NVTX_CBID_CORE2_DomainCreateA, Intern<A>);
  domains.Set(NVTX_CBID_CORE2_DomainCreateW, Intern<W>);
}

// A library may begin a range through one interface and end it through the other, as NCCL does.
void InstallPayloadCalls(const NvtxExtension::Segment& segment) {
  using P = const NvtxPayload*;
  const auto set = [&](std::size_t slot, auto* function) {
    if (slot < segment.slot_count) segment.slots[slot] = reinterpret_cast<std::intptr_t>(function);
  };
  set(0, RegisterPayloadSchema);
  set(
      2, +[](Domain domain, P first, std::size_t count) {
        Mark(domain, Payloads{first, count});
      });
  set(
      3, +[](Domain domain, P first, std::size_t count) {
        return Push(domain, Payloads{first, count});
      });
  set(
      4, +[](Domain domain, P, std::size_t) { return Pop(domain); });
  set(
      5, +[](Domain domain, P first, std::size_t count) {
        return Start(domain, Payloads{first, count});
      });
  set(
      6, +[](Domain domain, nvtxRangeId_t id, P, std::size_t) { End(domain, id); });
  set(
      7, +[](Domain) { return std::uint8_t{1}; });  // nvtxDomainIsEnabled
}

}  // namespace
}  // namespace gpuprof::impl

extern "C" GPUPROF_API int InitializeInjectionNvtxExtension(
    gpuprof::impl::NvtxExtension* extension) {
  const bool payloads =
      extension != nullptr && extension->module == gpuprof::impl::kNvtxPayloadModule;
  if (payloads && extension->segment_count > 0)
    gpuprof::impl::InstallPayloadCalls(extension->segments[0]);
  return 1;
}

// Each library that uses NVTX calls this at its first event.
extern "C" GPUPROF_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  gpuprof::impl::Install(*callbacks);
  gpuprof::impl::Quietly(gpuprof::impl::OnNvtxStarting);
  return 1;
}

// How many ranges of the default domain this thread has pushed. By that the Python package tells
// whether a framework's NVTX calls arrive here.
extern "C" GPUPROF_API int gpuprof_internal_nvtx_depth() {
  using gpuprof::impl::RangeStack;
  int depth = 0;
  gpuprof::impl::Quietly([&] {
    RangeStack::OfThisThread().Push(nullptr, 0, nullptr);
    depth = RangeStack::OfThisThread().Pop(nullptr);
  });
  return depth;
}

extern "C" GPUPROF_API const gpuprof::impl::Bridge* gpuprof_internal_bridge(
    const gpuprof::impl::Bridge* target) {
  using namespace gpuprof::impl;  // NOLINT(google-build-using-namespace)
  if (target == nullptr) return &OwnBridge();
  Quietly([&] {
    const Bridge* before = Runtime::Get().injection().nvtx_receiver.exchange(target);
    if (before == target || target == &OwnBridge()) return;
    for (const ThreadInfo& thread : Runtime::Get().host().threads.All())
      target->name_thread(thread.id, thread.name.c_str());
    Runtime::Get().host().streams.ForEach(
        [&](const void* stream, const char* name) { NameStreamThrough(*target, stream, name); });
  });
  return &OwnBridge();
}
