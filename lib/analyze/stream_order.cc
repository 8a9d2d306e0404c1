#include "lib/analyze/stream_order.h"

#include <algorithm>
#include <utility>

#include "lib/analyze/call_finder.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Wait = StreamOrder::Wait;

Wait FirstAfter(const std::vector<Wait>& waits, const Event& call) {
  const auto first = std::partition_point(waits.begin(), waits.end(),
                                          [&](const Wait& wait) { return wait.issued < call.end; });
  return first == waits.end() ? Wait() : *first;
}

Wait FirstAfter(const std::map<std::uint32_t, std::vector<Wait>>& lists, std::uint32_t key,
                const Event& call) {
  const auto list = lists.find(key);
  return list == lists.end() ? Wait() : FirstAfter(list->second, call);
}

void Sort(std::vector<Wait>& waits) {
  std::sort(waits.begin(), waits.end(), [](const Wait& a, const Wait& b) {
    return std::pair(a.issued, a.over) < std::pair(b.issued, b.over);
  });
}

}  // namespace

StreamOrder::StreamOrder(const Model& model, const Process& process) : model_(model) {
  AddCalls(process);
  AddSyncs(process);
  AddWork(process);
  for (List* list : {&drains_, &blocking_calls_, &all_, &joins_}) Sort(*list);
  for (Lists* lists : {&drains_by_context_, &drains_by_thread_, &by_stream_, &events_by_stream_,
                       &records_by_stream_}) {
    for (auto& [key, list] : *lists) Sort(list);
  }
}

void StreamOrder::AddCalls(const Process& process) {
  std::map<std::uint32_t, const Event*> last_event;  // by thread, the call that recorded it
  for (const Event& call : process.calls) {
    const Shape& shape = model_.ShapeOf(call);
    if (shape.result != 0 || !call.timed()) continue;
    const Wait wait{call.start, call.end};
    if (shape.stream != 0 && Contains(model_.NameOf(call), "EventRecord")) {
      last_event[shape.thread] = &call;
      records_by_stream_[shape.stream].push_back(wait);
    }
    if (model_.Does(call, kJoinsStreams)) joins_.push_back(wait);
    // A query that succeeds is as good as a wait.
    const bool queries_event = Contains(model_.NameOf(call), "EventQuery");
    if (!model_.Does(call, kBlocks) && !queries_event) continue;
    all_.push_back(wait);
    if (model_.Does(call, kDrainsContext)) {
      drains_.push_back(wait);
      drains_by_thread_[shape.thread].push_back(wait);
    } else if (!Contains(model_.NameOf(call), "StreamSynchronize")) {
      blocking_calls_.push_back(wait);
    }
    const Event* event = last_event[shape.thread];
    if (event != nullptr && (queries_event || Contains(model_.NameOf(call), "EventSynchronize")))
      events_by_stream_[model_.ShapeOf(*event).stream].push_back({event->start, call.end});
  }
}

void StreamOrder::AddSyncs(const Process& process) {
  CallFinder calls(process.calls);
  for (const Event& sync : process.syncs) {
    // A query leaves a sync record too, even if it finds the stream busy.
    const Event* call = calls.Find(sync.correlation);
    if (call == nullptr || !call->timed() || model_.ShapeOf(*call).result != 0) continue;
    const Shape& shape = model_.ShapeOf(sync);
    if (shape.context != 0) contexts_.insert(shape.context);
    if (shape.type == kContextSync)
      drains_by_context_[shape.context].push_back({call->start, call->end});
    if (shape.type == kStreamSync && shape.stream != 0)
      by_stream_[shape.stream].push_back({call->start, call->end});
  }
}

void StreamOrder::AddWork(const Process& process) {
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    for (const Event& work : process.Of(kind)) {
      const Shape& shape = model_.ShapeOf(work);
      if (shape.context != 0) {
        contexts_.insert(shape.context);
        context_of_stream_[shape.stream] = shape.context;
      }
      const Event* call = calls.Find(work.correlation);
      if (call == nullptr || !call->timed() || !work.timed()) continue;
      const Wait wait{call->start, work.start, true};
      all_.push_back(wait);
      if (shape.stream != 0) by_stream_[shape.stream].push_back(wait);
    }
  }
}

Wait StreamOrder::Drain(const Event& call, std::uint32_t stream) const {
  if (contexts_.size() <= 1) return FirstAfter(drains_, call);
  const auto context = context_of_stream_.find(stream);
  if (context != context_of_stream_.end())
    return FirstAfter(drains_by_context_, context->second, call);
  // The context is unknown, and a thread seldom changes its own.
  return FirstAfter(drains_by_thread_, model_.ShapeOf(call).thread, call);
}

Wait StreamOrder::Proof(const Event& call, std::uint32_t stream) const {
  const Wait drain = Drain(call, stream);
  const Wait in_line = FirstAfter(by_stream_, stream, call);
  return in_line.issued < drain.issued ? in_line : drain;
}

Wait StreamOrder::Hint(const Event& call, std::uint32_t stream, std::int64_t stop) const {
  const bool any_stream_may = stream == 0 || FirstAfter(joins_, call).Precedes(stop);
  const List& waits = any_stream_may ? all_ : blocking_calls_;
  const auto after = std::partition_point(waits.begin(), waits.end(),
                                          [&](const Wait& wait) { return wait.issued <= stop; });
  return after == waits.begin() || (after - 1)->issued < call.end ? Wait() : *(after - 1);
}

bool StreamOrder::HasEventBehind(const Event& call, std::uint32_t stream, const Wait& wait) const {
  return FirstAfter(records_by_stream_, stream, call).issued < wait.issued;
}

Wait StreamOrder::ForEvent(const Event& call, std::uint32_t stream) const {
  return FirstAfter(events_by_stream_, stream, call);
}

}  // namespace gpuprof::impl
