// A stand-in for the CUDA driver and CUPTI. The product loads it as it would the real ones; tests
// play the application and stage faults through this header. It behaves as CUPTI was measured to on
// an H100.
//
// A process that is only given its folder in LD_LIBRARY_PATH takes faults from STANDIN_FAULT:
// "hang NAME", "crash NAME", "fail NAME CODE" or "lose kernels".
#pragma once

#include <cstdint>
#include <string>

namespace standin {

struct Machine {
  int driver_version = 13000;
  std::uint32_t cupti_version = 130001;
  bool stub_driver = false;
  bool concurrent_managed = true;
  bool coherent = false;
  int lacking_counter = 0;  // a Unified Memory counter that cannot be configured
};

// Sets the machine up, and loads libcuda.so.1 and, if asked, the libcupti that goes with it.
void Install(const Machine& machine = {}, bool with_cupti = true);
// The folder with the stand-in libcuda.so.1 ("driver"), or with a libcupti ("11", "12" or "13").
std::string Folder(const std::string& which);

// Faults, by the function's name.
void Fail(const std::string& function, int result);  // 0 ends it
void Hang(const std::string& function);              // until Release
void Release();
void LoseKernels(bool lose);  // their calls still arrive
void ReportDropped(std::size_t records);
void FatalError(const char* message);
void SubscribeAs(const char* name);

int Calls(const std::string& function);
int CuptiCalls();
enum ActivityKind { kSerializingKernelKind = 3, kRuntimeKind = 5, kKernelKind = 10, kUmKind = 25 };
bool Enabled(int activity_kind);
bool PerThreadBuffers();
bool CudaInitialized();

// The application. Each initializes CUDA, as the runtime would.
void Init();
void Call(const char* name);  // such as "cudaDeviceSynchronize"
struct Kernel {
  const char* name = "_Z4tinyv";
  std::int64_t duration_ns = 1000;
  bool running = false;  // until FinishKernels
  std::uint32_t graph = 0;
};
void Launch(const Kernel& kernel = {});
void FinishKernels();
void CapturedLaunch();
void Copy(int kind, std::uint64_t bytes);  // CUPTI's copy kinds; 10 is between devices 0 and 1
void AllocateManaged(std::uint64_t address, std::uint64_t bytes);
void UnifiedMemory(int counter, std::uint64_t address, std::uint64_t value,
                   std::uint32_t flags = 0);
void UnknownRecord(int kind);
void ProfilerApi(bool start);
// Delivers a real recording, moved to the present, and returns once it would have ended.
void Replay(const std::string& jsonl_path);
// Hands CUPTI's client ready-made buffers of launches, as fast as it takes them. Returns how many.
std::int64_t Flood(std::int64_t at_least);

}  // namespace standin
