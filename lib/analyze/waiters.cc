#include "lib/analyze/waiters.h"

#include <map>
#include <set>
#include <tuple>

#include "lib/analyze/assemble.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {
namespace {

// A thread can be waiting from its first launch, since a backward pass follows a forward one, until
// the last that is heard of it.
struct Life {
  std::int64_t first_launch = kEndOfTime;
  std::int64_t last_launch = 0;
  std::int64_t first_range = kEndOfTime;
  std::int64_t last_sign = 0;
};

std::map<std::uint32_t, Life> LivesOf(const Model& model, const Process& process) {
  std::map<std::uint32_t, Life> lives;
  for (const Event& call : process.calls) {
    Life& life = lives[model.ShapeOf(call).thread];
    life.last_sign = std::max(life.last_sign, call.end);
    if (!model.Does(call, kLaunches) || call.start == 0) continue;
    life.first_launch = std::min(life.first_launch, call.start);
    life.last_launch = std::max(life.last_launch, call.start);
  }
  for (const RangeEvent& range : process.ranges) {
    Life& life = lives[model.ShapeOf(range).thread];
    life.first_range = std::min(life.first_range, range.start);
    life.last_sign = std::max(life.last_sign, range.end);
  }
  return lives;
}

}  // namespace

Waiters::Waiters(const Model& model, const Process& process) {
  for (const ThreadInfo& thread : process.info.threads) {
    if (IsAutogradWorker(thread)) workers_.push_back(thread.id);
  }
  if (workers_.empty()) return;
  std::map<std::uint32_t, Life> lives = LivesOf(model, process);
  for (const std::uint32_t worker : workers_) lives.erase(worker);

  // Before the first launch the forward pass was not recorded, and any thread with ranges will do.
  std::int64_t first_launch = kEndOfTime;
  for (const auto& [thread, life] : lives) first_launch = std::min(first_launch, life.first_launch);
  // A thread's last act may be to launch and then wait, so it counts until another one launches.
  std::vector<std::int64_t> launches;
  for (const Event& call : process.calls) {
    if (model.Does(call, kLaunches) && !IsWorker(model.ShapeOf(call).thread))
      launches.push_back(call.start);
  }
  std::sort(launches.begin(), launches.end());

  std::vector<std::tuple<std::int64_t, bool, std::uint32_t>>
      changes;  // time, whether it ends, thread
  const auto may_wait = [&](std::uint32_t thread, std::int64_t from, std::int64_t to) {
    if (from >= to) return;
    changes.emplace_back(from, false, thread);
    changes.emplace_back(to, true, thread);
  };
  for (const auto& [thread, life] : lives) {
    may_wait(thread, life.first_range, std::min(life.last_sign, first_launch));
    const auto next = std::upper_bound(launches.begin(), launches.end(), life.last_launch);
    may_wait(thread, life.first_launch,
             next == launches.end() ? kEndOfTime : std::max(*next, life.last_sign));
  }
  std::sort(changes.begin(), changes.end());
  std::multiset<std::uint32_t> waiting;
  for (const auto& [time, ends, thread] : changes) {
    if (ends) {
      waiting.erase(waiting.find(thread));
    } else {
      waiting.insert(thread);
    }
    steps_.push_back({time, waiting.size() == 1 ? *waiting.begin() : kNone});
  }
}

std::uint32_t Waiters::At(std::int64_t time) const {
  const auto after = std::partition_point(steps_.begin(), steps_.end(),
                                          [&](const Step& step) { return step.time <= time; });
  return after == steps_.begin() ? kNone : (after - 1)->thread;
}

}  // namespace gpuprof::impl
