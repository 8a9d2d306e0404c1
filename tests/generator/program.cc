#include "tests/generator/program.h"

#include <array>

#include "absl/strings/str_cat.h"

namespace gpuprof::generator {
namespace {

using absl::StrCat;

std::string On(Stream stream) {
  return StrCat(
      " on the ",
      std::array{"default", "per-thread", "blocking", "non-blocking", "renewed", "other context's"}
          .at(stream),
      " stream");
}

const char* NameOf(Trigger trigger) {
  return trigger == Trigger::kRange ? "range" : "profiler API";
}

std::string Setting(const char* name, int value) {
  return value == 0 ? "" : StrCat(", ", name, " ", value);
}

std::string Say(const step::Submit& s) { return TextOf(s.work) + On(s.stream); }
std::string Say(const step::WaitForStream& s) { return "wait" + On(s.stream); }
std::string Say(const step::WaitForDevice&) { return "wait for the device"; }
std::string Say(const step::WaitForEvent& s) { return StrCat("wait for event ", s.event); }
std::string Say(const step::RecordEvent& s) {
  return StrCat("record event ", s.event, On(s.stream));
}
std::string Say(const step::FollowEvent& s) {
  return StrCat("follow event ", s.event, On(s.stream));
}
std::string Say(const step::RenewStream&) { return "renew the stream"; }
std::string Say(const step::Sleep& s) { return StrCat("sleep ", s.us, " us"); }
std::string Say(const step::EndThread&) { return "end the thread"; }

std::string Say(const step::BuildGraph& s) {
  return StrCat(s.captured ? "capture" : "build", s.parallel ? " parallel" : "", " graph ", s.graph,
                " ", TextOf(s.nodes));
}
std::string Say(const step::LaunchGraph& s) {
  return StrCat("launch graph ", s.graph, On(s.stream));
}
std::string Say(const step::UpdateGraph& s) { return StrCat("update graph ", s.graph); }
std::string Say(const step::ToggleNode& s) {
  return StrCat("toggle node ", s.node, " of graph ", s.graph);
}
std::string Say(const step::DestroyGraph& s) { return StrCat("destroy graph ", s.graph); }

std::string Say(const step::RunModule& s) {
  return StrCat("load, run and unload ", s.as_library ? "library " : "module ", NameOf(s.kernel));
}
std::string Say(const step::LaunchFromDevice& s) {
  return s.as_graph ? "launch a graph from the device"
                    : StrCat("launch ", s.children, " kernels from the device");
}

std::string Say(const step::Allocate& s) {
  const char* memory =
      std::array{"device", "pinned", "pool", "host-mapped", "registered", "virtual", "managed"}.at(
          static_cast<std::size_t>(s.memory));
  return StrCat("allocation ", s.allocation, " = ", s.bytes, " B of ", memory, " memory",
                s.stream == kDefaultStream ? "" : On(s.stream),
                s.label.empty() ? "" : ", labelled ", s.label);
}
std::string Say(const step::Free& s) { return StrCat("free allocation ", s.allocation); }
std::string Say(const step::Migrate& s) {
  return StrCat(s.prefetch ? "prefetch" : "touch", " allocation ", s.allocation,
                " on the other side", s.wait ? ", and wait" : "");
}

std::string Say(const step::BeginRange& s) {
  return StrCat(std::array{"begin Range ", "NVTX push ", "NVTX start ", "NVTX mark "}.at(
                    static_cast<std::size_t>(s.kind)),
                s.name, s.token_from < 0 ? "" : StrCat(" with a token of thread ", s.token_from),
                Setting("declaring bytes", s.bytes), Setting("and FLOPs", s.flops));
}
std::string Say(const step::EndRange& s) { return "end range" + Setting("at depth", s.depth); }
std::string Say(const step::EndForeignRange&) { return "end another thread's NVTX range"; }

std::string Say(const step::StartSession& s) {
  return StrCat("start Session ", s.session,
                s.trigger == Trigger::kNone ? "" : StrCat(", triggered by ", NameOf(s.trigger)),
                Setting("skip", s.skip), Setting("count", s.count),
                Setting("keep last us", s.keep_last_us), Setting("cap", s.cap_bytes),
                Setting("deadline us", s.deadline_us), s.without_calls ? ", no API calls" : "",
                s.filtered ? ", only kernel plain" : "", s.to_file ? ", to a file" : "");
}
std::string Say(const step::StopSession& s) { return StrCat("stop Session ", s.session); }
std::string Say(const step::Snapshot& s) { return StrCat("snapshot of Session ", s.session); }
std::string Say(const step::ToggleTrigger& s) {
  return StrCat("toggle trigger ", NameOf(s.trigger));
}
std::string Say(const step::Detach&) { return "detach"; }

}  // namespace

std::string TextOf(const Program& program) {
  std::string text = StrCat("Seed ", program.seed, ", with ", NamesOf(program.features), "\n");
  for (const Step& step : program.steps) {
    absl::StrAppend(&text, "  thread ", step.thread, step.racing ? " races: " : ": ",
                    std::visit([](const auto& action) { return Say(action); }, step.action), "\n");
  }
  return text;
}

}  // namespace gpuprof::generator
