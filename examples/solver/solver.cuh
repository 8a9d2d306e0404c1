// Solves 4 x[i] - x[i-1] - x[i+1] = b[i] on a ring by Jacobi sweeps, for a series of right-hand
// sides. Each is uploaded while the one before is being solved.
//
// Each `Planted` is a regression that the variable PLANT switches on, for solver_test.cu to catch.
#pragma once

#include <gpuprof/range.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "loader.h"

inline bool Planted(std::string_view regression) {
  const char* plant = std::getenv("PLANT");
  return plant != nullptr && regression == plant;
}

constexpr unsigned kPoints = 1 << 23;
constexpr std::size_t kBytes = kPoints * sizeof(float);

// Any odd stride visits every point once, but only a stride of 1 is coalesced.
template <bool kSpills>
__global__ void sweep(float* next, const float* x, const float* b, unsigned stride) {
  for (unsigned n = blockIdx.x * blockDim.x + threadIdx.x; n < kPoints;
       n += gridDim.x * blockDim.x) {
    const unsigned i = n * stride % kPoints;
    float sum = b[i] + x[(i - 1) % kPoints] + x[(i + 1) % kPoints];
    if constexpr (kSpills) {
      volatile float history[64];
      history[i % 64] = sum;
      sum = history[i % 64];
    }
    next[i] = sum / 4;
  }
}

class Solver {
 public:
  static constexpr int kSteps = 8;
  static constexpr int kSweeps = 64;

  // Every right-hand side has this value throughout.
  explicit Solver(float b) : pageable_b_(Planted("pageable") ? kPoints : 0, b) {
    cudaMallocHost(&pinned_b_, kBytes);
    std::fill_n(pinned_b_, kPoints, b);
    cudaStreamCreateWithFlags(&compute_, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&upload_, cudaStreamNonBlocking);
    for (Side* side : {&current_, &coming_}) {
      cudaMalloc(&side->b, kBytes);
      cudaEventCreateWithFlags(&side->uploaded, cudaEventDisableTiming);
      cudaEventCreateWithFlags(&side->solved, cudaEventDisableTiming);
    }
    cudaMalloc(&x_, kBytes);
    cudaMemset(x_, 0, kBytes);
    cudaMemcpy(current_.b, pinned_b_, kBytes, cudaMemcpyHostToDevice);
    Loader::Run([] { cudaSetDevice(0); });
    cudaDeviceSynchronize();
  }
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver() {
    for (Side* side : {&current_, &coming_}) {
      cudaFree(side->b);
      cudaEventDestroy(side->uploaded);
      cudaEventDestroy(side->solved);
    }
    cudaStreamDestroy(compute_);
    cudaStreamDestroy(upload_);
    cudaFree(scratch_);
    cudaFree(x_);
    cudaFreeHost(pinned_b_);
  }

  void Solve() {
    for (int step = 0; step < kSteps; ++step) Step(step);
    cudaDeviceSynchronize();
    if (!Planted("leak")) cudaFree(std::exchange(scratch_, nullptr));
  }

  // An even number of sweeps leaves the result in x.
  void Smooth(int sweeps) {
    if (scratch_ == nullptr) cudaMalloc(&scratch_, kBytes);
    const gpuprof::Range range("smooth");
    range.DeclareBytes(sweeps * 3 * kBytes);  // x and b in, and the next x out
    range.DeclareFlops(sweeps * 3.0 * kPoints);
    for (int i = 0; i < sweeps; ++i) {
      const bool slow = Planted("few-blocks") || (Planted("slow-tail") && i % 8 == 0);
      const int blocks = slow ? 16 : Planted("under-a-wave") ? 256 : 8192;
      const int threads = Planted("bad-launch") && i == 0 ? 2048 : Planted("odd-block") ? 200 : 256;
      const int shared_bytes = Planted("big-tile") ? 16 << 10 : 0;
      const auto kernel = Planted("spill") ? sweep<true> : sweep<false>;
      kernel<<<blocks, threads, shared_bytes, compute_>>>(i % 2 == 0 ? scratch_ : x_,
                                                          i % 2 == 0 ? x_ : scratch_, current_.b,
                                                          Planted("strided") ? 4099 : 1);
      if (Planted("slow-host")) std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  }

  // What the sweeps are timed against. Smooth must have run.
  void CopyState(int times) {
    for (int i = 0; i < times; ++i)
      cudaMemcpyAsync(scratch_, x_, kBytes, cudaMemcpyDeviceToDevice, compute_);
  }

  [[nodiscard]] float At(unsigned point) const {
    float value = 0;
    cudaMemcpy(&value, x_ + point, sizeof value, cudaMemcpyDeviceToHost);
    return value;
  }

 private:
  struct Side {
    float* b = nullptr;
    cudaEvent_t uploaded = nullptr;
    cudaEvent_t solved = nullptr;
  };

  void Step(int number) {
    const gpuprof::Range range("step", number);
    if (Planted("reallocate")) cudaFree(std::exchange(scratch_, nullptr));
    if (Planted("host-work")) std::this_thread::sleep_for(std::chrono::milliseconds(8));
    if (Planted("stall") && number == 4)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    cudaStreamWaitEvent(compute_, current_.uploaded);
    Smooth(Planted("extra-sweeps") ? kSweeps + 2 : kSweeps);
    cudaEventRecord(current_.solved, compute_);
    Loader::Run([this] { Upload(coming_); });
    std::swap(current_, coming_);
  }

  void Upload(const Side& side) {
    const gpuprof::Range range("load");
    cudaStream_t stream = Planted("one-stream") ? compute_ : upload_;
    const float* from = Planted("pageable") ? pageable_b_.data() : pinned_b_;
    const unsigned piece = Planted("tiny-copies")  ? 1024
                           : Planted("two-copies") ? kPoints / 2
                                                   : kPoints;
    cudaStreamWaitEvent(stream, side.solved);
    for (int pass = Planted("upload-twice") ? 2 : 1; pass > 0; --pass) {
      for (unsigned at = 0; at < kPoints; at += piece)
        cudaMemcpyAsync(side.b + at, from + at, piece * sizeof(float), cudaMemcpyHostToDevice,
                        stream);
    }
    cudaEventRecord(side.uploaded, stream);
    if (Planted("loader-waits")) cudaStreamSynchronize(stream);
  }

  std::vector<float> pageable_b_;
  float* pinned_b_ = nullptr;
  float* x_ = nullptr;
  float* scratch_ = nullptr;  // allocated on first use
  Side current_;
  Side coming_;
  cudaStream_t compute_ = nullptr;
  cudaStream_t upload_ = nullptr;
};
