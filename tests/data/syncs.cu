// Every way to wait and to poll, beside launches, copies and a captured graph. syncs.jsonl holds
// CUPTI 13's callbacks for Recorded() on an H100, and CUPTI's own records of the same calls.
#include <cuda.h>
#include <cuda_runtime.h>

__global__ void tiny() {}

__global__ void spin(long long ns) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

void Recorded(cudaStream_t stream) {
  cudaEvent_t timed, untimed;
  cudaEventCreate(&timed);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  cudaStream_t side;
  cudaStreamCreate(&side);
  char* device;
  char host[64];
  cudaMalloc(&device, 64);

  // The first two queries find the kernel running.
  spin<<<1, 1, 0, stream>>>(20000000);
  cudaEventRecord(timed, stream);
  cudaEventQuery(timed);
  cudaStreamQuery(stream);
  cudaStreamWaitEvent(side, timed);
  cudaEventSynchronize(timed);
  cudaEventQuery(timed);
  cudaStreamQuery(stream);
  cudaEventSynchronize(untimed);
  cudaStreamWaitEvent(nullptr, untimed);
  cudaStreamSynchronize(stream);
  cudaStreamSynchronize(nullptr);
  cudaStreamSynchronize(cudaStreamPerThread);
  cudaStreamSynchronize(cudaStreamLegacy);
  tiny<<<1, 1>>>();
  tiny<<<1, 1, 0, cudaStreamPerThread>>>();
  cudaDeviceSynchronize();
  cuCtxSynchronize();
  cuStreamSynchronize(stream);
  cuEventSynchronize(timed);
  cuStreamWaitEvent(stream, timed, 0);

  cudaMemcpy(host, device, 64, cudaMemcpyDeviceToHost);
  cudaMemcpyAsync(host, device, 64, cudaMemcpyDeviceToHost, stream);
  cudaMemcpy(host, device, 0, cudaMemcpyDeviceToHost);
  cudaMemset(device, 0, 0);
  cudaMemcpy(host, host + 32, 8, cudaMemcpyDefault);
  float ms;
  cudaEventElapsedTime(&ms, timed, timed);

  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  tiny<<<1, 1, 0, stream>>>();
  cudaEventRecord(untimed, stream);
  cudaStreamWaitEvent(side, untimed);
  tiny<<<1, 1, 0, side>>>();
  cudaEventRecord(untimed, side);
  cudaStreamWaitEvent(stream, untimed);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph, 0);
  cudaGraphLaunch(replay, stream);

  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  const cudaLaunchConfig_t config{1, 1, 0, stream};
  cudaLaunchKernelEx(&config, tiny);
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(tiny), 1, 1, nullptr, 0, stream);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(side);
  cudaFree(device);
}

int main() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  tiny<<<1, 1, 0, stream>>>();
  spin<<<1, 1, 0, stream>>>(1);
  cudaDeviceSynchronize();
  Recorded(stream);
}
