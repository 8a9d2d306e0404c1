#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

// A kernel that is bound by memory, so that its time has real noise.
struct Work {
  Work() { CUDA_OK(cudaMalloc(&data, 4 * kCount * 2)); }
  [[nodiscard]] auto Of(double share) const {
    return [this, share] {
      ScaleFloats(static_cast<float*>(data), static_cast<std::size_t>(share * kCount), nullptr);
    };
  }
  static constexpr std::size_t kCount = 1 << 21;
  void* data = nullptr;
};

TEST_CASE("200 comparisons of the same work raise no alarm at 5%", "[soak][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Work work;
  for (int i = 0; i < 200; ++i) GPUPROF_CHECK(Compare(work.Of(1), work.Of(1)), TimeRatio() <= 1.05);
}

TEST_CASE("a slowdown of 10% is caught at least 95 times in 100", "[soak][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  int caught = 0;
  for (int i = 0; i < 100; ++i)
    caught += Check(Compare([] { Spin(55000); }, [] { Spin(50000); }), TimeRatio() <= 1.05).failed()
                  ? 1
                  : 0;
  const Work work;
  int caught_in_work = 0;
  for (int i = 0; i < 100; ++i)
    caught_in_work +=
        Check(Compare(work.Of(1.1), work.Of(1)), TimeRatio() <= 1.05).failed() ? 1 : 0;
  std::cout << "caught " << caught << " of 100 in time, and " << caught_in_work
            << " of 100 in work\n";
  CHECK(caught >= 95);
  CHECK(caught_in_work >= 95);
}

TEST_CASE("200 count checks raise no alarm, and Repeat finds a known time", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  for (int i = 0; i < 200; ++i)
    GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1 && Copies().Count() == 0);
  GPUPROF_CHECK(Repeat([] { Spin(200000); }), GpuTime() >= 199us && GpuTime() <= 210us);
}

}  // namespace
}  // namespace gpuprof::testing
