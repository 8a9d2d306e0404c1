// A stand-in for the CUDA driver and CUPTI. The product loads it as it would the real ones; tests
// play the application and stage faults through this header. It behaves as CUPTI was measured to on
// an H100.
//
// A process that is only given its folder in LD_LIBRARY_PATH takes faults from STANDIN_FAULT:
// "hang NAME", "crash NAME", "fail NAME CODE" or "lose kernels".
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace standin {

struct Machine {
  int driver_version = 13000;
  std::uint32_t cupti_version = 130001;
  bool stub_driver = false;
  bool concurrent_managed = true;
  bool coherent = false;
  int lacking_counter = 0;             // a Unified Memory counter that cannot be configured
  bool ids_without_call_kinds = true;  // GPU records have their call's id even then
  bool raw_clock = false;              // CUPTI keeps time by CLOCK_MONOTONIC_RAW, as under WSL
};
inline constexpr int kMultiprocessors = 132;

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
enum ActivityKind {
  kSerializingKernelKind = 3,
  kRuntimeKind = 5,
  kKernelKind = 10,
  kUmKind = 25,
  kAllocationKind = 49,
};
bool Enabled(int activity_kind);
bool PerThreadBuffers();
// Whether a callback is enabled for a call such as "cudaLaunchKernel".
bool Watched(const std::string& call);
// The size of the buffers that CUPTI has not given back.
std::size_t HeldBytes();
// By a call that is illegal while a stream is being captured.
int CapturesInvalidated();
bool CudaInitialized();

// The application. Each initializes CUDA, as the runtime would.
void Init();
void Call(const char* name, int result = 0);  // such as "cudaDeviceSynchronize"

// Streams and contexts.
struct StreamState;
using Stream = StreamState*;  // null is the legacy default stream
Stream PerThreadStream();
Stream CreateStream();
void DestroyStream(Stream stream);
std::uint64_t CudaIdOf(Stream stream);
void BeginCapture(Stream stream);
void EndCapture(Stream stream);
// Makes this thread's calls go to the context with this id. The primary one's is 1.
void UseContext(std::uint32_t id);
void DestroyContext(const char* call);  // "cudaDeviceReset" or "cuCtxDestroy_v2"
// From now on, launches and waits fail with this error, and running kernels never end.
void KillContext(int error);

// Waits, each of which keeps the thread in its call for `wait_ns`.
void SyncStream(Stream stream, std::int64_t wait_ns = 0);
void SyncDevice(std::int64_t wait_ns = 0);
void SyncEvent(std::int64_t wait_ns = 0);
void RecordEvent(Stream stream);
void WaitForEvent(Stream stream);  // the stream waits, and not the host

struct Kernel {
  const char* name = "_Z4tinyv";
  std::int64_t duration_ns = 1000;
  bool running = false;  // until FinishKernels
  std::uint32_t graph = 0;
  Stream stream = nullptr;
  std::int64_t delay_ns = 0;  // from its launch to its start
  bool holds = false;         // its buffer until it has ended, and not only while `running`
  // Or cudaLaunchKernelExC, cudaLaunchCooperativeKernel, or the driver's call for one of the three.
  const char* call = "cudaLaunchKernel";
  int result = 0;
  std::array<int, 3> grid = {1, 1, 1};
  std::array<int, 3> block = {32, 1, 1};
  int dynamic_shared_bytes = 0;
  int registers = 0;
  int blocks_per_sm = 32;  // the driver's answer
  int cluster_blocks = 0;
  int max_clusters = 0;
  bool skipped = false;              // it never ran, and its record has no times
  const char* stale_name = nullptr;  // what its record has in place of `name`
  int local_bytes = 0;               // the driver's answer; as in CUPTI's, its record has 0
};
void Launch(const Kernel& kernel = {});
void FinishKernels();
void CapturedLaunch();
// A node with this id, which may be a clone of another.
void MakeGraphNode(std::uint64_t id, std::uint64_t original = 0);

// A copy or a memset.
struct Transfer {
  int kind = 1;  // CUPTI's copy kind, of which 10 is between devices 0 and 1; or 0 for a memset
  std::uint64_t bytes = 0;
  // Or cudaMemcpyAsync, cudaMemcpyBatchAsync, cudaMemset, cudaMemsetAsync, or a driver call whose
  // third parameter is its size and whose fourth is its stream.
  const char* call = "cudaMemcpy";
  Stream stream = nullptr;
  int source_memory = 0;  // CUPTI's memory kinds
  int target_memory = 0;
  std::uint64_t copies = 1;
  std::int64_t duration_ns = 500;
  std::int64_t delay_ns = 0;
  bool holds = false;
  std::int64_t wait_ns = 0;  // how long the call takes
};
void Submit(const Transfer& transfer);
void Copy(int kind, std::uint64_t bytes);

struct Node {
  enum Type { kKernel, kTransfer, kHost, kChild, kConditional, kMemory };
  Type type = kKernel;
  Kernel kernel{};
  Transfer transfer{};
  std::vector<Node> body{};  // of a child graph or a conditional node
  int iterations = 1;        // of a conditional node's body
  bool enabled = true;
  std::size_t dependents = 0;  // as the driver would tell; they run in order all the same
};
struct GraphState;
using Graph = GraphState*;
Graph Instantiate(std::vector<Node> nodes);
void UpdateGraph(Graph graph, std::vector<Node> nodes);
void EnableNode(Graph graph, std::size_t node, bool enabled);
// Its nodes run one after another, from `delay_ns` on. Returns how long they take. The records of
// a conditional body hold no buffer, and exist only once it has run.
std::int64_t LaunchGraph(Graph graph, Stream stream = nullptr, std::int64_t delay_ns = 0,
                         bool holds = false);

// Loads a module with these functions, of which "cudaGraphLaunch" is one that it only refers to.
void LoadModule(const std::vector<std::string>& functions);
void UnloadModule();

// `call` is the runtime's or the driver's, and `memory` is CUPTI's kind.
void Allocate(const char* call, int memory, std::uint64_t address, std::uint64_t bytes,
              Stream stream = nullptr);
void Free(const char* call, int memory, std::uint64_t address, std::uint64_t bytes,
          Stream stream = nullptr, std::int64_t wait_ns = 0);
void AllocateManaged(std::uint64_t address, std::uint64_t bytes);
void Prefetch(Stream stream);
void UnifiedMemory(int counter, std::uint64_t address, std::uint64_t value,
                   std::uint32_t flags = 0);
void UnknownRecord(int kind);
void ProfilerApi(bool start);
// Delivers a real recording, moved to the present, and returns once it would have ended.
void Replay(const std::string& jsonl_path);
// Makes launches, and hands CUPTI's client their buffers, as fast as it takes them. Returns how
// many.
std::int64_t Flood(std::int64_t at_least);

}  // namespace standin
