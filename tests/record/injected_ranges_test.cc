// Ranges that reach an injected gpuprof from a linked one, and through NVTX's payload extension.

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <thread>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("under injection, a token still ties another thread's work to its range",
          "[concurrency]") {
  const Scratch scratch;
  const bool cuda_started = GENERATE(false, true);
  Injected([&] {
    if (cuda_started) standin::Init();
    const Range step("step", 7);
    std::thread([token = step.Token()] {
      const Range load("load", token);
      standin::Copy(1, 4096);
    }).join();
  });
  GPUPROF_CHECK(MustLoad("."), Copies().In("step").In("load").Bytes() == 4096);
}

TEST_CASE("a stream has the name that NVTX gave it, before or after its first use") {
  const Scratch scratch;
  const Finished run = Injected([] {
    const standin::Stream early = standin::CreateStream();
    const standin::Stream late = standin::CreateStream();
    nvtxNameCuStreamA(reinterpret_cast<CUstream>(early), "uploads");
    LaunchOn(early);
    LaunchOn(late);
    nvtxNameCuStreamW(reinterpret_cast<CUstream>(late), L"caf\u00E9");
    LaunchOn(late);
  });
  INFO(run.err);
  CHECK(run.code == 0);
  const std::string timeline = Gpuprof({"timeline", "."}).out;
  CHECK_HAS(timeline, "uploads");
  CHECK_HAS(timeline, "caf\u00E9");
}

// Toolkits before 12.9 lack the extension.
#ifdef NVTX_EXT_PAYLOAD_MODULEID

// The number of each range that has ended.
class Numbers : public RecordVisitor {
 public:
  void OnRange(const RangeRecord& range) override {
    if (!range.open) of[std::string(range.name)] = range.number.value_or(-1);
  }
  std::map<std::string, std::int64_t> of;
};

nvtxEventAttributes_t Event(const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  return event;
}

struct Collective {
  std::uint64_t communicator;
  int root;
  std::size_t bytes;
};

std::uint64_t RegisterCollective(nvtxDomainHandle_t domain) {
  nvtxPayloadSchemaEntry_t entries[3] = {};
  entries[0].type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64;
  entries[0].name = "NCCL communicator ID";
  entries[1].type = NVTX_PAYLOAD_ENTRY_TYPE_INT;
  entries[1].name = "Root";
  entries[1].offset = offsetof(Collective, root);
  entries[2].type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE;
  entries[2].name = "Message size [bytes]";
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE;
  schema.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  schema.entries = entries;
  schema.numEntries = 3;
  schema.payloadStaticSize = sizeof(Collective);
  return nvtxPayloadSchemaRegister(domain, &schema);
}

void Collectives() {
  nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
  const Collective collective{42, 3, 1 << 20};
  const nvtxPayloadData_t payload{RegisterCollective(nccl), sizeof collective, &collective};
  nvtxEventAttributes_t event = Event("job");
  nvtxDomainRangePushEx(nccl, &event);

  event = Event("sized_at_pop");
  nvtxDomainRangePushEx(nccl, &event);
  Launch(1);
  nvtxRangePopPayload(nccl, &payload, 1);

  event = Event("sized_at_push");
  event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  event.reserved0 = 1;
  event.payload.ullValue = reinterpret_cast<std::uintptr_t>(&payload);
  nvtxDomainRangePushEx(nccl, &event);
  Launch(2);
  nvtxDomainRangePop(nccl);

  const nvtxPayloadData_t raw{NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 4, "abcd"};
  nvtxRangePushPayload(nccl, &raw, 1);
  Launch(4);
  nvtxDomainRangePop(nccl);
  Launch(8);
  nvtxDomainRangePop(nccl);
  Launch(16);
}

TEST_CASE(
    "ranges begin and end through either of NVTX's interfaces, and keep a collective's size") {
  const Scratch scratch;
  REQUIRE(Injected(Collectives).code == 0);
  const Trace trace = MustLoad(".");
  GPUPROF_CHECK(trace, Kernels().In("sized_at_pop").Count() == 1 &&
                           Kernels().In("sized_at_push").Count() == 2 &&
                           Kernels().In("job").Count() == 15 && Ranges().Count() == 4);
  Numbers numbers;
  REQUIRE_OK(Visit(trace, numbers));
  CHECK(numbers.of.size() == 4);
  CHECK(numbers.of["sized_at_push"] == 1 << 20);
  CHECK(numbers.of["job"] == -1);
}

#endif

}  // namespace
}  // namespace gpuprof::testing
