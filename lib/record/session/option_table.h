// The recorder's options. Each is a variable, which an Options object may set too, and most are
// also flags of `gpuprof run`.
#pragma once

namespace gpuprof::impl {

struct OptionRow {
  const char* variable;
  const char* expected;  // what to give in place of a value that cannot be read
  const char* flag = nullptr;
  const char* value_name = nullptr;  // null for a flag that takes no value
  const char* help = nullptr;
};

namespace option {

inline constexpr char kSwitch[] = "0 or 1";
inline constexpr char kNumber[] = "a whole number";
inline constexpr char kTime[] = "a time such as 500ms or 10s";

inline constexpr OptionRow kEnabled = {"GPUPROF", kSwitch};
inline constexpr OptionRow kCupti = {"GPUPROF_CUPTI", "a path"};
inline constexpr OptionRow kDeadline = {"GPUPROF_DEADLINE", kTime};
inline constexpr OptionRow kMemoryCap = {"GPUPROF_MEMORY_CAP", "a size such as 64MiB"};
inline constexpr OptionRow kOutput = {
    "GPUPROF_OUTPUT", "a path", "-o,--output", "FILE",
    "The trace file or folder; %p, %h and %r stand for process, host and rank. By default "
    "HOST-PID.gpuprof"};
inline constexpr OptionRow kCapture = {
    "GPUPROF_CAPTURE", "cuda-profiler-api or range:NAME", "--capture", "TRIGGER",
    "Record only within cudaProfilerStart and Stop (cuda-profiler-api), or within a range "
    "(range:NAME)"};
inline constexpr OptionRow kSkip = {"GPUPROF_SKIP", kNumber, "--skip", "N",
                                    "Ignore the first N triggers"};
inline constexpr OptionRow kCount = {"GPUPROF_COUNT", kNumber, "--count", "N",
                                     "Then capture at most N"};
inline constexpr OptionRow kDelay = {"GPUPROF_DELAY", kTime, "--delay", "TIME",
                                     "Begin this long after CUDA starts, such as 30s"};
inline constexpr OptionRow kDuration = {"GPUPROF_DURATION", kTime, "--duration", "TIME",
                                        "End this long after beginning; the program goes on"};
inline constexpr OptionRow kEvery = {
    "GPUPROF_EVERY", "a time such as 30s, or a number of triggers", "--every", "TIME|N",
    "Sample: record for --duration (100ms), or for --count triggers (1), once in this time or in N "
    "triggers, and detach in between. Not for programs with persistent kernels: attaching waits "
    "for running kernels, and holds up launches"};
inline constexpr OptionRow kMaxStall = {
    "GPUPROF_MAX_STALL", kTime, "--max-stall", "TIME",
    "Give sampling up once attaching or detaching has taken longer; 1s by default"};
inline constexpr OptionRow kMaxSize = {
    "GPUPROF_MAX_SIZE", "a size of 64KiB or more", "--max-size", "SIZE",
    "Rotate each process's files between windows, and delete the oldest to stay under this size"};
inline constexpr OptionRow kKernel = {"GPUPROF_KERNEL", "a glob", "--kernel", "GLOB",
                                      "Of the kernels, keep only those that match"};
inline constexpr OptionRow kKeepLast = {
    "GPUPROF_KEEP_LAST", kTime, "--keep-last", "TIME",
    "Keep only the end of the run, in a file that survives a crash"};
inline constexpr OptionRow kLive = {
    "GPUPROF_LIVE", kSwitch, "--live", nullptr,
    "Let your own `gpuprof snapshot` and `gpuprof top` read what --keep-last keeps"};
inline constexpr OptionRow kSaveOn = {
    "GPUPROF_SAVE_ON",
    "range:NAME:LIMIT or failed-call, with commas between them, such as range:step:50ms",
    "--save-on", "RULES",
    "Save what --keep-last keeps when a range took too long (range:NAME:LIMIT) or a CUDA call "
    "failed (failed-call); with commas between rules"};
inline constexpr OptionRow kSaveDir = {"GPUPROF_SAVE_DIR", "a path", "--save-dir", "DIR",
                                       "The folder for those saves; gpuprof-saves by default"};
inline constexpr OptionRow kSaveInterval = {"GPUPROF_SAVE_INTERVAL", kTime, "--save-interval",
                                            "TIME", "The least time between saves; 30s by default"};
inline constexpr OptionRow kSaveCap = {
    "GPUPROF_SAVE_CAP", "a size such as 1GiB", "--save-cap", "SIZE",
    "Skip a save if those in the folder would take more than this; 1GiB by default"};
inline constexpr OptionRow kUm = {"GPUPROF_UM", kSwitch, "--um", "0|1",
                                  "Record Unified Memory; 1 by default, but 0 with --every"};
inline constexpr OptionRow kApi = {"GPUPROF_API", "off, default or all", "--api", "MODE",
                                   "Which API calls to record: off, default or all"};
inline constexpr OptionRow kCallSites = {
    "GPUPROF_CALL_SITES", "off, default or all", "--call-sites", "MODE",
    "Which calls get a stack: off, default (launches are sampled) or all"};
inline constexpr OptionRow kOsrt = {"GPUPROF_OSRT", kSwitch, "--osrt", nullptr,
                                    "Record the operating-system calls that hold up a thread"};
inline constexpr OptionRow kOverwrite = {
    "GPUPROF_OVERWRITE", kSwitch, "--overwrite", nullptr,
    "Replace the output if it exists, once there is a new trace"};
inline constexpr OptionRow kDetach = {"GPUPROF_DETACH", kSwitch, "--detach", nullptr,
                                      "Let go of CUPTI at the end of the last window, so that the "
                                      "rest runs at full speed; this waits for running kernels"};
inline constexpr OptionRow kGpuMetrics = {
    "GPUPROF_GPU_METRICS", "0, 1, or an interval from 1us to 1s", "--gpu-metrics", "INTERVAL",
    "Sample the GPU's memory traffic and activity; every 1ms by default"};
inline constexpr OptionRow kHotLines = {
    "GPUPROF_HOT_LINES", kSwitch, "--hot-lines", nullptr,
    "Sample where each kernel stalls, by source line; compile with -lineinfo"};
inline constexpr OptionRow kCounters = {"GPUPROF_COUNTERS", "metrics' names, with commas"};
inline constexpr OptionRow kKeepCounters = {"GPUPROF_KEEP_COUNTERS", kSwitch};
inline constexpr OptionRow kFlops = {"GPUPROF_FLOPS", kSwitch};

// The flags that take a value, in the order of the help.
inline constexpr OptionRow kValueFlags[] = {
    kOutput, kCapture,  kSkip,   kCount,   kDelay,        kDuration, kEvery, kMaxStall, kMaxSize,
    kKernel, kKeepLast, kSaveOn, kSaveDir, kSaveInterval, kSaveCap,  kUm,    kApi,      kCallSites,
};
// Every other row. A variable that is in neither list draws a warning.
inline constexpr OptionRow kOtherOptions[] = {
    kEnabled,    kCupti,    kDeadline, kMemoryCap, kOverwrite,    kDetach, kOsrt,
    kGpuMetrics, kHotLines, kCounters, kFlops,     kKeepCounters, kLive,
};

}  // namespace option
}  // namespace gpuprof::impl
