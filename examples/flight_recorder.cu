// A server that records all the time, and saves the last half second when a request is slow.
#include <gpuprof/gpuprof.h>

#include <chrono>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

__global__ void serve() {}

// Returns whether it was slow.
bool Handle(int request) {
  serve<<<1, 32>>>();
  cudaDeviceSynchronize();
  std::this_thread::sleep_for(10ms);
  return request == 99;
}

int main() {
  gpuprof::Session recorder(gpuprof::Options().SetKeepLast(500ms).SetMemoryCap(32 << 20));
  for (int request = 0; request < 100; ++request) {
    gpuprof::Range range("request", request);
    if (!Handle(request)) continue;
    if (auto saved = recorder.Snapshot().Save("slow.gpuprof"); !saved.ok())
      std::cerr << saved << '\n';
  }
  std::cout << "Recorder: " << recorder.status() << '\n';
}
