// The counters that ProfileCounters always asks for, by the names that they have in a trace. These
// are ncu's.
#pragma once

#include <string_view>

namespace gpuprof::impl::counter {

inline constexpr char kDramRead[] = "dram__bytes_read.sum";
inline constexpr char kDramWritten[] = "dram__bytes_write.sum";
inline constexpr char kInstructions[] = "smsp__inst_executed.sum";
inline constexpr char kBlocks[] = "sm__ctas_launched.sum";
inline constexpr char kWarpCycles[] = "sm__warps_active.sum";
inline constexpr char kSmCycles[] = "sm__cycles_active.sum";
inline constexpr char kBusiestSmCycles[] = "sm__cycles_active.max";
inline constexpr char kTensorCycles[] = "sm__pipe_tensor_cycles_active.sum";
inline constexpr char kTensorPipes[] = "sm__pipe_tensor_cycles_active.sum.peak_sustained";
inline constexpr char kLoadSectors[] = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
inline constexpr char kStoreSectors[] = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
inline constexpr char kLoadRequests[] = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
inline constexpr char kStoreRequests[] = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
inline constexpr char kLocalLoadSectors[] = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
inline constexpr char kLocalStoreSectors[] = "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum";
inline constexpr char kLoadConflicts[] = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum";
inline constexpr char kStoreConflicts[] =
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum";
inline constexpr char kArbitrations[] = "l1tex__data_bank_conflicts_type_arbitration.sum";
// What the SMs ask of the L2 cache. A request there is for one line, of four sectors.
inline constexpr char kL2LoadSectors[] = "lts__t_sectors_srcunit_tex_op_read.sum";
inline constexpr char kL2StoreSectors[] = "lts__t_sectors_srcunit_tex_op_write.sum";
inline constexpr char kL2LoadRequests[] = "lts__t_requests_srcunit_tex_op_read.sum";
inline constexpr char kL2StoreRequests[] = "lts__t_requests_srcunit_tex_op_write.sum";

inline constexpr double kSectorBytes = 32;

// CUPTI fills its passes in this order, with which an H100 needs five and not six.
// clang-format off
inline constexpr const char* kUsual[] = {
    kLoadSectors, kStoreSectors, kLocalLoadSectors, kLocalStoreSectors,
    kLoadConflicts, kStoreConflicts, kArbitrations,
    kDramRead, kDramWritten, kWarpCycles, kSmCycles, kBusiestSmCycles, kBlocks, kInstructions,
    kTensorCycles, kTensorPipes, kLoadRequests, kStoreRequests,
    kL2LoadSectors, kL2StoreSectors, kL2LoadRequests, kL2StoreRequests};
// clang-format on

// The rest are asked for with FLOPs.

// Threads' instructions of one precision.
struct Precision {
  const char* add;
  const char* multiply;
  const char* fused;       // two FLOPs for each number
  const char* fused_peak;  // in one cycle
  int numbers;             // that one instruction works on
};

// clang-format off
#define GPUPROF_PRECISION(letter, numbers)                                             \
  Precision{"smsp__sass_thread_inst_executed_op_" letter "add_pred_on.sum",                \
            "smsp__sass_thread_inst_executed_op_" letter "mul_pred_on.sum",                \
            "smsp__sass_thread_inst_executed_op_" letter "fma_pred_on.sum",                \
            "smsp__sass_thread_inst_executed_op_" letter "fma_pred_on.sum.peak_sustained", \
            numbers}
inline constexpr Precision kSingle = GPUPROF_PRECISION("f", 1);
inline constexpr Precision kDouble = GPUPROF_PRECISION("d", 1);
inline constexpr Precision kHalf = GPUPROF_PRECISION("h", 2);
#undef GPUPROF_PRECISION
// clang-format on
inline constexpr Precision kPrecisions[] = {kSingle, kDouble, kHalf};

// Whether a metric counts the tensor cores' FLOPs on one type of input. Each
// chip has its own list of those, and repeats them in parts and for sampling.
constexpr bool IsTensorFlops(std::string_view base) {
  constexpr std::string_view kPrefix = "sm__ops_path_tensor_src_";
  const auto has = [&](std::string_view part) { return base.find(part) != std::string_view::npos; };
  return base.substr(0, kPrefix.size()) == kPrefix && !has("_int") && !has("_sparsity") &&
         !has("_realtime");
}

// Whether CUPTI counts it by patching kernels, which then run one at a time.
constexpr bool IsPatchedIn(std::string_view metric) {
  return metric.find("_sass_") != std::string_view::npos;
}

}  // namespace gpuprof::impl::counter
