// When the stand-in's streams run their work. The stand-in itself only takes delays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

#include "tests/generator/bookkeeper.h"
#include "tests/generator/program.h"

namespace gpuprof::generator {

class Timeline {
 public:
  // How long it is until all that this thread has put on `stream`, and all that it follows, has
  // run.
  std::int64_t BusyNs(Stream stream) {
    const std::lock_guard lock(mutex_);
    std::int64_t end_ns = EndOf(stream);
    // The default stream and the blocking ones wait for each other.
    if (stream <= kBlockingStream) end_ns = std::max(end_ns, EndOf(kDefaultStream));
    if (stream == kDefaultStream)
      end_ns = std::max({end_ns, EndOf(kPerThreadStream), EndOf(kBlockingStream)});
    return std::max<std::int64_t>(0, end_ns - NowNs());
  }

  // The same for the main context.
  std::int64_t BusyNs() {
    const std::lock_guard lock(mutex_);
    return std::max<std::int64_t>(0, main_end_ns_ - NowNs());
  }

  void Occupy(Stream stream, std::int64_t for_ns) {
    const std::lock_guard lock(mutex_);
    std::int64_t& end_ns = EndOf(stream);
    end_ns = std::max(end_ns, NowNs() + for_ns);
    if (stream != kOtherContextStream) main_end_ns_ = std::max(main_end_ns_, end_ns);
  }

 private:
  std::int64_t& EndOf(Stream stream) {
    return stream == kPerThreadStream ? per_thread_end_ns_[this_thread] : end_ns_[stream];
  }

  std::mutex mutex_;
  std::array<std::int64_t, kStreamCount> end_ns_{};
  std::array<std::int64_t, kThreadCount> per_thread_end_ns_{};
  std::int64_t main_end_ns_ = 0;
};

}  // namespace gpuprof::generator
