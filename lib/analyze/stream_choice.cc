#include "lib/analyze/stream_choice.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/analyze/absence.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/provenance.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// What a process's work shows of one stream.
struct Seen {
  std::uint32_t context = 0;
  bool ran_blocking_call = false;  // cudaMemcpy and cudaMemset always use the default stream
};
using SeenStreams = std::map<std::uint32_t, Seen>;

SeenStreams StreamsOf(const Model& model, const Process& process) {
  SeenStreams streams;
  std::vector<bool> tried(model.shapes.size());
  for (const Event& kernel : process.kernels) {
    if (tried[kernel.shape]) continue;
    tried[kernel.shape] = true;
    streams[model.ShapeOf(kernel).stream].context = model.ShapeOf(kernel).context;
  }
  for (const Array<Event>* operations : {&process.copies, &process.memsets}) {
    CallFinder calls(process.calls);
    for (const Event& work : *operations) {
      Seen& seen = streams[model.ShapeOf(work).stream];
      seen.context = model.ShapeOf(work).context;
      const Event* call = calls.Find(work.correlation);
      if (call == nullptr) continue;
      const std::string& name = model.NameOf(*call);
      const bool moves = model.Does(*call, kCopiesMemory) || model.Does(*call, kSetsMemory);
      // A peer copy runs on a stream of the driver's choice.
      seen.ran_blocking_call |= moves && !Contains(name, "Async") && !Contains(name, "Peer");
    }
  }
  return streams;
}

bool UsesPerThreadStreams(const Model& model, const Process& process) {
  std::vector<bool> tried(model.shapes.size());
  return std::any_of(process.calls.begin(), process.calls.end(), [&](const Event& call) {
    if (tried[call.shape]) return false;
    tried[call.shape] = true;
    return Contains(model.NameOf(call), "_ptsz") || Contains(model.NameOf(call), "_ptds");
  });
}

// For a trace that does not list its streams. A context has one default stream, unless threads have
// their own, so finding it rules out the others.
StreamChoice::Streams InferDefaults(const Model& model, const Process& process,
                                    const SeenStreams& seen) {
  // CUPTI numbers the driver's own streams first, which leaves this id for the first context's.
  constexpr std::uint32_t kFirstContext = 1;
  constexpr std::uint32_t kFirstDefaultStream = 7;
  std::set<std::uint32_t> settled;  // contexts
  StreamChoice::Streams streams;
  for (const auto& [id, stream] : seen) {
    if (!stream.ran_blocking_call) continue;
    streams[id] = Match::kYes;
    settled.insert(stream.context);
  }
  const auto usual = seen.find(kFirstDefaultStream);
  if (usual != seen.end() && usual->second.context == kFirstContext &&
      settled.insert(kFirstContext).second) {
    streams[kFirstDefaultStream] = Match::kYes;
  }
  if (UsesPerThreadStreams(model, process)) settled.clear();
  for (const auto& [id, stream] : seen)
    streams.try_emplace(id, settled.count(stream.context) != 0 ? Match::kNo : Match::kMaybe);
  return streams;
}

// For 0, or an id from cudaStreamGetId.
StreamChoice::Streams LookUp(const Model& model, const Process& process, const SeenStreams& seen,
                             std::int64_t number) {
  // An import may list streams only for their names.
  const bool listed = std::any_of(
      process.info.streams.begin(), process.info.streams.end(), [](const StreamInfo& stream) {
        return stream.is_default || stream.cuda_id || stream.name.empty();
      });
  if (number == 0 && !listed) return InferDefaults(model, process, seen);
  // A stream that a whole list lacks was named by no call: it is one of a graph's own.
  const bool whole = listed && process.info.streams.size() < kMaxListedStreams &&
                     HasEveryRecord(process, Bit(Source::kApiCalls));
  StreamChoice::Streams streams;
  for (const auto& entry : seen) streams[entry.first] = whole ? Match::kNo : Match::kMaybe;
  for (const StreamInfo& stream : process.info.streams) {
    const auto match = streams.find(stream.id);
    if (match == streams.end()) continue;
    if (number == 0) {
      match->second = stream.is_default ? Match::kYes : Match::kNo;
    } else if (!stream.cuda_id) {
      match->second = Match::kMaybe;
    } else {
      const bool same = *stream.cuda_id == static_cast<std::uint64_t>(number);
      match->second = same ? Match::kYes : Match::kNo;
    }
  }
  return streams;
}

// For a number that the trace shows.
std::string ClashNote(const Model& model, std::int64_t number) {
  for (const Process& process : model.processes) {
    for (const StreamInfo& stream : process.info.streams) {
      if (stream.cuda_id != static_cast<std::uint64_t>(number) || stream.id == number) continue;
      return absl::StrCat("Stream ", number, " is taken as the trace shows it. The stream whose ",
                          "cudaStreamGetId is ", number, " is shown as ", stream.id, ".");
    }
  }
  return "";
}

}  // namespace

StreamChoice::StreamChoice(const Model& model, std::int64_t number) {
  std::map<const Process*, SeenStreams> seen;
  std::set<std::int64_t> shown = model.part.streams;
  for (const Process& process : model.processes) {
    seen[&process] = StreamsOf(model, process);
    for (const auto& entry : seen[&process]) shown.insert(entry.first);
  }
  shown.erase(0);  // a record's way to say that its stream is unknown
  const bool is_shown = shown.count(number) != 0;

  Match best = Match::kNo;
  for (const Process& process : model.processes) {
    Streams& streams = streams_[&process];
    if (is_shown) {
      for (const auto& [id, stream] : seen[&process])
        streams[id] = id == number ? Match::kYes : Match::kNo;
    } else {
      streams = LookUp(model, process, seen[&process], number);
    }
    if (streams.count(0) != 0) streams[0] = Match::kMaybe;
    for (const auto& [id, match] : streams) best = std::max(best, match);
  }

  if (is_shown) {
    note_ = ClashNote(model, number);
  } else if (best != Match::kYes) {
    const std::string stream = number == 0 ? "the default stream" : absl::StrCat("stream ", number);
    const char* lacks = number == 0 ? "which stream is the default" : "the ids that CUDA gives";
    note_ = best == Match::kNo ? absl::StrCat("No GPU work ran on ", stream, ".")
                               : absl::StrCat("The trace does not say ", lacks,
                                              ", so it cannot tell what ran on ", stream, ".");
    if (!shown.empty()) absl::StrAppend(&note_, " The streams seen are ", ListNumbers(shown), ".");
  }
}

}  // namespace gpuprof::impl
