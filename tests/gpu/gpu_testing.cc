#include "tests/gpu/gpu_testing.h"

#include <dlfcn.h>

#include <cctype>
#include <cstring>
#include <thread>

namespace gpuprof::testing {

void* DriverSymbol(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name); }

void AttachEarly() {
  REQUIRE_OK(Profile([] {}).status());
}

void CheckComplete(const Trace& trace) {
  for (const SourceCoverage& source : CoverageOf(trace).overall) {
    const bool on_by_default = source.source != Source::kNvtx && source.source < Source::kOsCalls;
    if (on_by_default) CHECK(StateOf(trace, source.source) == "complete");
  }
}

void CheckNotDenied(const Trace& trace, const Expectation& truth) {
  const std::string outcome = Outcome(trace, truth);
  CHECK((outcome == "passed" || outcome == "inconclusive"));
}

std::string LowerCase(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

void* DeviceBytes(std::size_t bytes) {
  void* memory = Allocate<void>(bytes);
  CUDA_OK(cudaMemset(memory, 0, bytes));
  CUDA_OK(cudaDeviceSynchronize());
  return memory;
}

void* PinnedBytes(std::size_t bytes) {
  void* memory = nullptr;
  CUDA_OK(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
  return std::memset(memory, 0, bytes);
}

int ReadFromDevice(const void* counter) {
  int value = 0;
  CUDA_OK(cudaDeviceSynchronize());
  CUDA_OK(cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

cudaGraphExec_t Instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec = nullptr;
  CUDA_OK(cudaGraphInstantiate(&exec, graph, 0));
  return exec;
}

cudaGraphExec_t Capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue();
  CUDA_OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t exec = Instantiate(graph);
  CUDA_OK(cudaGraphDestroy(graph));
  return exec;
}

HeldKernel::HeldKernel() : flags_(static_cast<int*>(PinnedBytes(2 * sizeof(int)))) {
  Meet(flags_, flags_ + 1, 0, nullptr);
  CUDA_OK(cudaDeviceSynchronize());
}

HeldKernel::~HeldKernel() { flags_[1] = 1; }

void HeldKernel::Launch(cudaStream_t stream, std::chrono::nanoseconds limit) {
  stream_ = stream;
  flags_[0] = 0;
  flags_[1] = 0;
  Meet(flags_, flags_ + 1, limit.count(), stream);
  const auto patience = Clock::now() + 10s;
  while (flags_[0] == 0 && Clock::now() < patience) std::this_thread::sleep_for(100us);
  const bool began = flags_[0] != 0;
  REQUIRE(began);
}

bool HeldKernel::Release() {
  flags_[1] = 1;
  CUDA_OK(cudaStreamSynchronize(stream_));
  return flags_[0] == 2;
}

}  // namespace gpuprof::testing
