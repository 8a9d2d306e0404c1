// What a Session records, and where it goes.
//
//   gpuprof::Start(gpuprof::Options().SetOutput("run-%p.gpuprof").SetUnifiedMemory(false));
//
// Each option has an environment variable, and the variable wins. GPUPROF=0 turns recording off.
// A bad value makes Start fail with a Status that names it.
#pragma once

#include <gpuprof/trace.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace gpuprof {

enum class ApiTracing {
  kOff,      // GPU work only: the cheapest mode, but work cannot be attributed to ranges
  kDefault,  // all calls but frequent queries such as cudaGetDevice; coverage lists those
  kAll,
};

// Which CUDA calls get a stack, from which reports take the line of your code.
enum class CallSiteTracing {
  kOff,
  kDefault,  // waits, copies, allocations, frees and failed calls, and a sample of the launches
  kAll,      // every launch too
};

class Options {
 public:
  // These choose the sources. While Sessions overlap, the first one's choice holds.

  // GPUPROF_UM=0|1. Unified Memory counters; on by default.
  Options& SetUnifiedMemory(bool on) { return Set("GPUPROF_UM", on ? "1" : "0"); }
  // GPUPROF_API=off|default|all.
  Options& SetApiTracing(ApiTracing mode) {
    if (mode == ApiTracing::kOff) return Set("GPUPROF_API", "off");
    return Set("GPUPROF_API", mode == ApiTracing::kAll ? "all" : "default");
  }
  // GPUPROF_CALL_SITES=off|default|all.
  Options& SetCallSites(CallSiteTracing mode) {
    if (mode == CallSiteTracing::kOff) return Set("GPUPROF_CALL_SITES", "off");
    return Set("GPUPROF_CALL_SITES", mode == CallSiteTracing::kAll ? "all" : "default");
  }
  // GPUPROF_KERNEL. Keeps only the kernels that match; coverage counts the others.
  Options& SetKernelFilter(std::string glob) { return Set("GPUPROF_KERNEL", std::move(glob)); }
  // GPUPROF_GPU_METRICS=0|1|INTERVAL, such as 100us. Samples the GPU's memory traffic and activity
  // over time, without ever waiting for a kernel. An interval of 0 turns that off, as it is by
  // default.
  Options& SetGpuMetrics(std::chrono::nanoseconds interval) {
    return Set("GPUPROF_GPU_METRICS", interval);
  }
  // The same, every millisecond.
  Options& SetGpuMetrics(bool on = true) { return Set("GPUPROF_GPU_METRICS", on ? "1" : "0"); }
  // GPUPROF_CUPTI. The CUPTI library to load, in place of searching for one.
  Options& SetCuptiPath(std::string path) { return Set("GPUPROF_CUPTI", std::move(path)); }

  // GPUPROF_HOT_LINES=0|1. Samples where kernels stall, by source line. The sampling stays on until
  // the process ends, so Detach is refused from then on, as are captures and flight recorders.
  Options& SetHotLines(bool on) { return Set("GPUPROF_HOT_LINES", on ? "1" : "0"); }
  // GPUPROF_COUNTERS. More metrics for ProfileCounters, by ncu's names, with commas between them.
  Options& SetCounters(std::string names) { return Set("GPUPROF_COUNTERS", std::move(names)); }
  // GPUPROF_FLOPS=0|1. Has ProfileCounters count FLOPs, for which kernels run one at a time.
  Options& SetFlops(bool on) { return Set("GPUPROF_FLOPS", on ? "1" : "0"); }
  // GPUPROF_KEEP_COUNTERS=0|1. Has ProfileCounters keep the GPU's counters for its next call, which
  // is then several times quicker. No other tool can have them until a call without this.
  Options& SetKeepCounters(bool on) { return Set("GPUPROF_KEEP_COUNTERS", on ? "1" : "0"); }

  // GPUPROF_OUTPUT. Streams to a file, in which %p, %h and %r stand for process, host and rank.
  // Later Sessions of this process append to it.
  Options& SetOutput(std::string path) { return Set("GPUPROF_OUTPUT", std::move(path)); }
  // GPUPROF_OVERWRITE=0|1. Lets the output replace a file that this process did not make.
  Options& SetOverwrite(bool on) { return Set("GPUPROF_OVERWRITE", on ? "1" : "0"); }
  // GPUPROF_MEMORY_CAP, such as 64MiB. Bounds the records that are held in memory or wait for the
  // disk; what does not fit is counted as lost. 256 MiB by default.
  Options& SetMemoryCap(std::uint64_t bytes) {
    return Set("GPUPROF_MEMORY_CAP", std::to_string(bytes));
  }
  // GPUPROF_DEADLINE, such as 500ms. How long Stop waits for launched work; 5 s by default.
  Options& SetDeadline(std::chrono::nanoseconds time) { return Set("GPUPROF_DEADLINE", time); }
  // GPUPROF_DETACH=0|1. Synchronizes the GPU and lets go of CUPTI once the last Session has ended,
  // as experimental::Detach does. A refusal is the Trace's status.
  Options& SetDetach(bool on) { return Set("GPUPROF_DETACH", on ? "1" : "0"); }
  // GPUPROF_KEEP_LAST. A flight recorder: keeps only the newest records, in memory.
  Options& SetKeepLast(std::chrono::nanoseconds time) { return Set("GPUPROF_KEEP_LAST", time); }
  // GPUPROF_LIVE=0|1. Lets `gpuprof snapshot` and `gpuprof top` read the flight recorder from
  // outside, for the process's own user only, through a Unix socket.
  Options& SetLive(bool on) { return Set("GPUPROF_LIVE", on ? "1" : "0"); }
  // GPUPROF_SAVE_ON, such as "range:request:50ms,failed-call". Saves the flight recorder, in the
  // background, when a matching range took longer than its limit or when a CUDA call failed.
  Options& SetSaveOn(std::string rules) { return Set("GPUPROF_SAVE_ON", std::move(rules)); }
  // GPUPROF_SAVE_DIR. The folder for those saves; "gpuprof-saves" by default.
  Options& SetSaveDir(std::string folder) { return Set("GPUPROF_SAVE_DIR", std::move(folder)); }
  // GPUPROF_SAVE_INTERVAL. The least time from one save to the next; 30 s by default.
  Options& SetSaveInterval(std::chrono::nanoseconds time) {
    return Set("GPUPROF_SAVE_INTERVAL", time);
  }
  // GPUPROF_SAVE_CAP. A save is skipped if those in the folder would then take more than this;
  // 1 GiB by default.
  Options& SetSaveCap(std::uint64_t bytes) {
    return Set("GPUPROF_SAVE_CAP", std::to_string(bytes));
  }

  // GPUPROF_CAPTURE. Records only between cudaProfilerStart and cudaProfilerStop
  // ("cuda-profiler-api"), or only while a range is open ("range:GLOB").
  Options& SetCapture(std::string trigger) { return Set("GPUPROF_CAPTURE", std::move(trigger)); }
  // GPUPROF_SKIP and GPUPROF_COUNT. Ignores the first triggers; then takes at most so many.
  Options& SetSkip(std::int64_t count) { return Set("GPUPROF_SKIP", std::to_string(count)); }
  Options& SetCount(std::int64_t count) { return Set("GPUPROF_COUNT", std::to_string(count)); }
  // GPUPROF_DELAY and GPUPROF_DURATION. Begins so long after Start; ends so long after that.
  Options& SetDelay(std::chrono::nanoseconds time) { return Set("GPUPROF_DELAY", time); }
  Options& SetDuration(std::chrono::nanoseconds time) { return Set("GPUPROF_DURATION", time); }

  // GPUPROF_EVERY, such as 30s. Samples: records one window in each period, and detaches between
  // them. A window lasts for the duration (100 ms by default), or with a trigger for `count` of
  // those. Attaching and detaching wait for running kernels and hold up launches, so this is not
  // for programs with persistent kernels.
  Options& SetEvery(std::chrono::nanoseconds period) { return Set("GPUPROF_EVERY", period); }
  // The same, once in so many triggers: with SetCount(3), SetEvery(1000) takes 3 in every 1,000.
  Options& SetEvery(std::int64_t triggers) {
    return Set("GPUPROF_EVERY", std::to_string(triggers));
  }
  // GPUPROF_MAX_STALL. Sampling is given up once attaching or detaching has taken longer than this;
  // 1 s by default.
  Options& SetMaxStall(std::chrono::nanoseconds time) { return Set("GPUPROF_MAX_STALL", time); }
  // GPUPROF_MAX_SIZE, such as 1GiB. Rotates the output between windows, and deletes the oldest
  // files, so that together they stay under this size.
  Options& SetMaxSize(std::uint64_t bytes) {
    return Set("GPUPROF_MAX_SIZE", std::to_string(bytes));
  }

 private:
  friend struct internal::Access;
  Options& Set(const char* variable, std::string value) {
    data_[variable] = std::move(value);
    return *this;
  }
  Options& Set(const char* variable, std::chrono::nanoseconds time) {
    return Set(variable, std::to_string(time.count()) + "ns");
  }

  std::map<std::string, std::string> data_;
};

}  // namespace gpuprof
