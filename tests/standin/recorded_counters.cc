// From ProfileCounters on an H100 with CUPTI 13.0, for two kernels of tests/gpu/counted_kernels.cu.

#include "tests/standin/recorded_counters.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace standin {
namespace {

struct RecordedLaunch {
  const char* name;
  std::int64_t duration_ns;
  std::array<int, 3> grid, block;
};
constexpr RecordedLaunch kRecordedLaunches[] = {
    {"copy", 176575, {65536, 1, 1}, {256, 1, 1}},
    {"fma", 9632, {1024, 1, 1}, {256, 1, 1}},
};

struct RecordedMetric {
  const char* name;
  std::int64_t values[std::size(kRecordedLaunches)];
};
constexpr RecordedMetric kRecordedMetrics[] = {
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", {8388608, 0}},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", {8388608, 0}},
    {"l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", {0, 0}},
    {"l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", {0, 0}},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", {0, 0}},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum", {0, 0}},
    {"l1tex__data_bank_conflicts_type_arbitration.sum", {475456, 0}},
    {"dram__bytes_read.sum", {264051456, 4608}},
    {"dram__bytes_write.sum", {260762368, 11008}},
    {"sm__warps_active.sum", {2292690572, 86584830}},
    {"sm__cycles_active.sum", {44142675, 2325560}},
    {"sm__cycles_active.max", {336377, 17951}},
    {"sm__ctas_launched.sum", {65536, 1024}},
    {"smsp__inst_executed.sum", {9437184, 8495104}},
    {"sm__pipe_tensor_cycles_active.sum", {0, 16384}},
    {"sm__pipe_tensor_cycles_active.sum.peak_sustained", {528, 528}},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", {524288, 0}},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", {524288, 0}},
    {"lts__t_sectors_srcunit_tex_op_read.sum", {8388608, 0}},
    {"lts__t_sectors_srcunit_tex_op_write.sum", {8388608, 0}},
    {"lts__t_requests_srcunit_tex_op_read.sum", {2097152, 0}},
    {"lts__t_requests_srcunit_tex_op_write.sum", {2097152, 0}},
    {"smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_fmul_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", {0, 262144000}},
    {"smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained", {16896, 16896}},
    {"smsp__sass_thread_inst_executed_op_dadd_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_dmul_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_dfma_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained", {8448, 8448}},
    {"smsp__sass_thread_inst_executed_op_hadd_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_hmul_pred_on.sum", {0, 0}},
    {"smsp__sass_thread_inst_executed_op_hfma_pred_on.sum", {0, 262144}},
    {"smsp__sass_thread_inst_executed_op_hfma_pred_on.sum.peak_sustained", {16896, 16896}},
    {"sm__ops_path_tensor_src_bf16_dst_fp32.sum", {0, 0}},
    {"sm__ops_path_tensor_src_fp16.sum", {0, 0}},
    {"sm__ops_path_tensor_src_fp64.sum", {0, 0}},
    {"sm__ops_path_tensor_src_fp8.sum", {0, 0}},
    {"sm__ops_path_tensor_src_tf32_dst_fp32.sum", {0, 0}},
};

}  // namespace

const RecordedKernel& Recorded(const std::string& kernel) {
  static const auto* const kernels = [] {
    auto* made = new std::map<std::string, RecordedKernel>;
    for (std::size_t i = 0; i < std::size(kRecordedLaunches); ++i) {
      const RecordedLaunch& launch = kRecordedLaunches[i];
      RecordedKernel& recorded = (*made)[launch.name];
      recorded.launch = {launch.name, launch.duration_ns};
      recorded.launch.grid = launch.grid;
      recorded.launch.block = launch.block;
      for (const RecordedMetric& metric : kRecordedMetrics)
        recorded.counters[metric.name] = static_cast<double>(metric.values[i]);
    }
    return made;
  }();
  return kernels->at(kernel);
}

const std::set<std::string>& RecordedBases() {
  static const auto* const bases = [] {
    auto* made = new std::set<std::string>;
    for (const RecordedMetric& metric : kRecordedMetrics) {
      const std::string name = metric.name;
      made->insert(name.substr(0, name.find('.')));
    }
    return made;
  }();
  return *bases;
}

}  // namespace standin
