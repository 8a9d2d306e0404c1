#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// A batch of 64,000 bytes in one record, and a single copy of 4,096.
Synthetic Batch(const char* producer, std::uint32_t copies) {
  Synthetic t;
  t.process.producer = producer;
  t.Range("batch", 0, 150);
  t.Copy(1, 64000, 100, 1000, 3500, "cudaMemcpyBatchAsync_v13000").shape.copies = copies;
  t.Range("single", 180, 250);
  t.Copy(1, 4096, 200, 4000, 4100);
  return t;
}

TEST_CASE("a record of a batch counts as all its copies") {
  const Trace trace = Batch("gpuprof 1.1.0", 1000).Build();
  GPUPROF_CHECK(trace, Copies().Count() == 1001 && Copies().Each("batch").Count() == 1000 &&
                           Copies().Bytes() == 68096);
  const std::string upload = "[CUDA memcpy Host-to-Device]";
  const Table times = MustTabulate(trace, "cuda_gpu_mem_time_sum");
  CHECK(At(times, upload, "Count") == "1001");
  CHECK(At(times, upload, "Total Time (ns)") == "2600");
  CHECK(At(times, upload, "Avg (ns)") == "2.6");
  CHECK(At(times, upload, "Med (ns)") == "3.0");  // 500 of 2 ns, 500 of 3 and one of 100
  CHECK_HAS(times, "take a batch's copies as equal");
  CHECK(At(MustTabulate(trace, "cuda_gpu_mem_size_sum"), upload, "Count") == "1001");
  CHECK(At(MustTabulate(trace, "cuda_gpu_sum"), upload, "Instances") == "1001");
  GPUPROF_CHECK(Batch("gpuprof 1.1.0", 0).Build(), Copies().Count() == 2);
}

TEST_CASE("a batch whose copies were not counted leaves their number no upper bound") {
  const Trace trace = Batch("gpuprof 1.0.0", 0).Build();
  CHECK(Outcome(trace, Copies().Count() <= 2) == "inconclusive");
  GPUPROF_CHECK(trace, Copies().Count() >= 2 && Copies().Bytes() == 68096 &&
                           Copies().In("single").Count() == 1);
  CHECK_HAS(MustTabulate(trace, "cuda_gpu_mem_size_sum"), "lower bound");
}

}  // namespace
}  // namespace gpuprof::testing
