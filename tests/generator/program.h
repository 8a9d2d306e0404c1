// A CUDA program as data. A step that makes no sense where it stands, such as the launch of a graph
// that was never built, does nothing. So any part of a program is a program too.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tests/generator/features.h"
#include "tests/generator/work.h"

namespace gpuprof::generator {

// How many of each a program has at most. Steps name them by number.
inline constexpr int kThreadCount = 3;
inline constexpr int kEventCount = 2;
inline constexpr int kGraphCount = 2;
inline constexpr int kAllocationCount = 4;
inline constexpr int kSessionCount = 3;

enum class Memory { kDevice, kPinned, kPool, kHostMapped, kRegistered, kVirtual, kManaged };
enum class RangeKind { kOwn, kNvtxPush, kNvtxStart, kNvtxMark };
enum class Trigger { kNone, kRange, kProfilerApi };
inline constexpr char kTriggerRange[] = "trigger";

namespace step {

struct Submit {
  Work work;
  Stream stream;
};
struct WaitForStream {
  Stream stream;
};
struct WaitForDevice {};
struct WaitForEvent {
  int event;
};
struct RecordEvent {
  int event;
  Stream stream;
};
struct FollowEvent {
  int event;
  Stream stream;
};
struct RenewStream {};
struct Sleep {
  int us;
};
// Ends its ranges first. The next step with its number gets a new thread.
struct EndThread {};

struct BuildGraph {
  int graph;
  std::vector<Work> nodes;
  bool captured;  // wherever capture can express it
  bool parallel;  // the nodes do not depend on each other
};
struct LaunchGraph {
  int graph;
  Stream stream;
};
// Gives each node of a flat graph another kernel or size.
struct UpdateGraph {
  int graph;
};
struct ToggleNode {
  int graph;
  int node;
};
struct DestroyGraph {
  int graph;
};

// Loads a module, runs its one kernel, waits, and unloads it.
struct RunModule {
  Kernel kernel;
  bool as_library;
};
// A kernel launches others, or a graph of two.
struct LaunchFromDevice {
  bool as_graph;
  int children;
};

struct Allocate {
  int allocation;
  Memory memory;
  std::int64_t bytes;
  Stream stream;  // gives the order of a pool, or the context
  std::string label;
};
struct Free {
  int allocation;
};
// Moves a managed allocation to the other side.
struct Migrate {
  int allocation;
  bool prefetch;
  bool wait;
};

struct BeginRange {
  RangeKind kind;
  std::string name;
  int token_from;  // the thread whose latest Range is the parent, or -1
  // What a Range declares, unless it is 0.
  int bytes = 0;
  int flops = 0;
};
struct EndRange {
  int depth;  // 0 is the innermost; any other crosses
};
// Ends an NVTX range that another thread started.
struct EndForeignRange {};

struct StartSession {
  int session = 0;
  Trigger trigger = Trigger::kNone;
  int skip = 0;
  int count = 0;  // here and below, 0 leaves the default
  int keep_last_us = 0;
  int cap_bytes = 0;
  int deadline_us = 0;
  bool without_calls = false;
  bool filtered = false;
  bool to_file = false;
};
struct StopSession {
  int session;
};
struct Snapshot {
  int session;
};
// Begins the trigger, or ends it.
struct ToggleTrigger {
  Trigger trigger;
};
struct Detach {};

}  // namespace step

using Action =
    std::variant<step::Submit, step::WaitForStream, step::WaitForDevice, step::WaitForEvent,
                 step::RecordEvent, step::FollowEvent, step::RenewStream, step::Sleep,
                 step::EndThread, step::BuildGraph, step::LaunchGraph, step::UpdateGraph,
                 step::ToggleNode, step::DestroyGraph, step::RunModule, step::LaunchFromDevice,
                 step::Allocate, step::Free, step::Migrate, step::BeginRange, step::EndRange,
                 step::EndForeignRange, step::StartSession, step::StopSession, step::Snapshot,
                 step::ToggleTrigger, step::Detach>;

struct Step {
  Action action;
  int thread = 0;
  // Racing steps that stand together run at once, each thread's in their order. Any other step runs
  // alone.
  bool racing = false;
};

struct Program {
  std::uint64_t seed = 0;
  Features features;
  std::vector<Step> steps;
};

// One step a line.
std::string TextOf(const Program& program);

}  // namespace gpuprof::generator
