// Decodes record_maker.cc's records. Usage: decoder_check MAKER [REAL-CUPTI]

#include <dlfcn.h>

#include <iostream>
#include <sstream>

#include "lib/convert/json_lines.h"
#include "lib/format/trace_builder.h"
#include "lib/record/sources/activity/activity_decoder.h"

namespace {

constexpr const char* kExpected[] = {
    R"x("start_ns":1999,"duration_ns":500,"correlation":11,"range":null,"device":3,"stream":7,"graph_node":99,"name":"k()")x",
    R"("grid":[1,2,3],"block":[4,5,6],"registers":40,"static_shared_bytes":128,"dynamic_shared_bytes":256)",
    R"("correlation":11,"range":null,"device":3,"stream":7,"graph_node":99,"bytes":1000,"direction":"host_to_device","source_memory":"pinned","memory":"device")",
    R"("correlation":11,"range":null,"device":3,"stream":7,"graph_node":99,"bytes":2000,"direction":"peer_to_peer")",
    R"("correlation":11,"range":null,"device":3,"stream":7,"graph_node":99,"bytes":3000,"value":5,"memory":"managed")",
    R"("start_ns":999,"duration_ns":100,"correlation":11,"range":null,"name":"cudaLaunchKernel_v7000","thread":42,"result":0)",
    R"("name":"context","stream":null)",
    R"("address":"0x4000","bytes":8192,"memory":"managed","device":3)",
    R"("name":"host_to_device","cause":"driver_prefetch","address":"0x5000","bytes":4096)",
};

}  // namespace

int main(int argc, char** argv) {
  using namespace gpuprof::impl;
  void* maker = argc > 1 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  gpuprof::Result<CuptiLibrary> cupti = argc > 2 ? CuptiLibrary::Open(argv[2]) : CuptiLibrary();
  if (maker == nullptr || !cupti.ok()) return 2;
  const StreamNames stream_names;
  CudaFacts facts(stream_names);
  if (argc > 2) {
    cupti->GetVersion(&cupti->version);
    std::cout << "CUPTI " << cupti->VersionText() << '\n';
    facts.calls = ReadCallTable(*cupti);
  } else {
    cupti->ActivityGetNextRecord =
        reinterpret_cast<decltype(cupti->ActivityGetNextRecord)>(dlsym(maker, "NextRecord"));
    facts.calls[kRuntimeCall].assign(212, {"cudaLaunchKernel_v7000"});
  }

  alignas(8) static std::uint8_t buffer[4096];
  const std::size_t size =
      reinterpret_cast<std::size_t (*)(std::uint8_t*)>(dlsym(maker, "MakeRecords"))(buffer);
  TraceBuilder builder;
  WindowInfo window;
  window.begin_ns = 1;
  window.keep_all = true;
  window.sources = kAllSources;
  bool right =
      ActivityDecoder(*cupti, facts, 0, builder.chunks()).Decode(buffer, size).gaps.empty();
  std::ostringstream lines;
  right = WriteJsonLines(Storage::MakeTrace(builder.Finish({}, window)), {}, lines).ok() && right;
  for (const char* expected : kExpected) {
    if (lines.str().find(expected) != std::string::npos) continue;
    std::cout << "missing: " << expected << '\n';
    right = false;
  }
  if (!right) std::cout << lines.str();
  return right ? 0 : 1;
}
