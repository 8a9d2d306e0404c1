#include "tests/generator/range_steps.h"

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace gpuprof::generator {
namespace {

RangeSteps::Open Take(std::vector<RangeSteps::Open>& from, std::size_t index) {
  RangeSteps::Open range = std::move(from[index]);
  from.erase(from.begin() + static_cast<std::ptrdiff_t>(index));
  return range;
}

}  // namespace

RangeSteps::Open RangeSteps::Begin(const step::BeginRange& begin) {
  Token parent;
  if (begin.token_from >= 0) {
    const std::lock_guard lock(mutex_);
    parent = latest_[begin.token_from];
  }
  Open range{begin.kind, 0, nullptr, 0};
  const Moment moment = Timed([&] {
    const char* name = begin.name.c_str();
    if (begin.kind == RangeKind::kOwn) range.own = std::make_unique<Range>(name, parent.token);
    if (begin.kind == RangeKind::kNvtxPush) nvtxRangePushA(name);
    if (begin.kind == RangeKind::kNvtxStart) range.nvtx_id = nvtxRangeStartA(name);
    if (begin.kind == RangeKind::kNvtxMark) nvtxMarkA(name);
  });
  if (range.own && begin.bytes != 0) range.own->DeclareBytes(static_cast<std::size_t>(begin.bytes));
  if (range.own && begin.flops != 0) range.own->DeclareFlops(begin.flops);
  const Moment end = begin.kind == RangeKind::kNvtxMark ? moment : Moment();
  books_.Edit([&](Ledger& ledger) {
    range.entry = static_cast<int>(ledger.ranges.size());
    ledger.ranges.push_back({begin.name,
                             this_thread,
                             {moment, end},
                             parent.entry,
                             false,
                             gettid(),
                             static_cast<double>(begin.bytes),
                             static_cast<double>(begin.flops)});
  });
  if (range.own) {
    const std::lock_guard lock(mutex_);
    latest_[this_thread] = {range.own->Token(), range.entry};
  }
  return range;
}

void RangeSteps::End(Open range) {
  const Moment moment = Timed([&] {
    range.own.reset();
    if (range.kind == RangeKind::kNvtxPush) nvtxRangePop();
    if (range.kind == RangeKind::kNvtxStart) nvtxRangeEnd(range.nvtx_id);
  });
  books_.Edit([&](Ledger& ledger) {
    RangeEntry& entry = ledger.ranges[range.entry];
    entry.open.end = moment;
    entry.roams = entry.thread != this_thread;
  });
}

void RangeSteps::Do(const step::BeginRange& begin) {
  Open range = Begin(begin);
  if (begin.kind != RangeKind::kNvtxMark) open_[this_thread].push_back(std::move(range));
}

void RangeSteps::Do(const step::EndRange& end) {
  std::vector<Open>& open = open_[this_thread];
  if (open.empty()) return;
  std::size_t index = open.size() - 1 - std::min<std::size_t>(end.depth, open.size() - 1);
  // A pop can only end the latest push.
  for (std::size_t later = index; later < open.size(); ++later) {
    if (open[index].kind == RangeKind::kNvtxPush && open[later].kind == RangeKind::kNvtxPush)
      index = later;
  }
  End(Take(open, index));
}

void RangeSteps::Do(const step::EndForeignRange&) {
  for (int thread = 0; thread < kThreadCount; ++thread) {
    for (std::size_t i = 0; thread != this_thread && i < open_[thread].size(); ++i) {
      if (open_[thread][i].kind == RangeKind::kNvtxStart) return End(Take(open_[thread], i));
    }
  }
}

void RangeSteps::EndAll() {
  while (!open_[this_thread].empty()) Do(step::EndRange{0});
}

}  // namespace gpuprof::generator
