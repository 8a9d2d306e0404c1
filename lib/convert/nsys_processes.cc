#include "lib/convert/nsys_processes.h"

#include <optional>
#include <vector>

#include "lib/base/text.h"
#include "lib/convert/nsys_schema.h"

namespace gpuprof::impl {
namespace {

using SqlRow = Database::Row;

// Names and lists are cut so that a process's description fits in one packet.
constexpr std::size_t kMaxLabelBytes = 256;
constexpr std::size_t kMaxDevices = 256;
constexpr std::size_t kMaxListedNames = 1 << 15;

std::string Label(std::string_view text) { return std::string(text.substr(0, kMaxLabelBytes)); }

std::string ReadProducer(Database& database) {
  std::string producer = database.HasTable(nsys::kCoverage) ? "gpuprof, by way of SQLite" : "nsys";
  for (const char* table : {"META_DATA_EXPORT", "EXPORT_META_DATA"}) {
    database.ForEach(table, {}, [&](const SqlRow& row) {
      if (row.Text("name") == "EXPORT_PRODUCT_VERSION")
        producer = "nsys " + Label(row.Text("value"));
    });
  }
  return producer;
}

void ReadNames(Database& database, const NsysStrings& strings, const NsysProcesses& processes) {
  const auto name_thread = [&](const SqlRow& row, std::string_view name) {
    const auto process = processes.find(row.Number("globalTid") >> nsys::kIdBits);
    if (process == processes.end() || process->second->threads.size() >= kMaxListedNames) return;
    process->second->threads.push_back({nsys::ThreadOf(row.Number("globalTid")), Label(name)});
  };
  // A thread's first name holds, and NVTX's is the better.
  database.ForEach(nsys::kNvtx, {}, [&](const SqlRow& row) {
    if (row.Number("eventType") != nsys::kThreadName) return;
    name_thread(row, row.Has("textId") ? strings.Of(row, "textId") : row.Text("text"));
  });
  database.ForEach("ThreadNames", {},
                   [&](const SqlRow& row) { name_thread(row, strings.Of(row, "nameId")); });
  database.ForEach("PROCESSES", {}, [&](const SqlRow& row) {
    const auto process = processes.find(row.Number("globalPid") >> nsys::kIdBits);
    if (process != processes.end()) process->second->program = Label(FileName(row.Text("name")));
  });
}

// The table lists the machine's GPUs, but records have the process's own CUDA numbers, which
// CUDA_VISIBLE_DEVICES changes. Newer exports map the two for each process, and older ones once.
void ReadDevices(Database& database, const NsysProcesses& processes) {
  std::map<std::uint32_t, DeviceInfo> by_gpu;
  std::map<std::uint32_t, std::uint32_t> usual_numbers;  // from CUDA's to the machine's
  database.ForEach("TARGET_INFO_GPU", {}, [&](const SqlRow& row) {
    if (by_gpu.size() >= kMaxDevices) return;
    by_gpu[row.Id("id")] = {row.Id("id"),
                            Label(row.Text("name")),
                            row.Id("computeMajor"),
                            row.Id("computeMinor"),
                            row.Id("smCount"),
                            static_cast<std::uint64_t>(row.Number("totalMemory")),
                            row.Id("maxWarpsPerSm"),
                            row.Id("maxBlocksPerSm"),
                            row.Id("maxRegistersPerSm"),
                            row.Id("maxShmemPerSm")};
    if (row.Has("cuDevice")) usual_numbers.emplace(row.Id("cuDevice"), row.Id("id"));
  });
  if (usual_numbers.empty()) {
    for (const auto& [gpu, device] : by_gpu) usual_numbers[gpu] = gpu;
  }
  std::map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>> numbers_by_pid;
  database.ForEach("TARGET_INFO_CUDA_DEVICE", {}, [&](const SqlRow& row) {
    if (!row.Has("gpuId") || !row.Has("cudaId")) return;
    auto& numbers = numbers_by_pid[row.Id("pid")];
    if (numbers.size() < kMaxDevices) numbers[row.Id("cudaId")] = row.Id("gpuId");
  });
  for (const auto& [id, process] : processes) {
    const auto own = numbers_by_pid.find(process->pid);
    for (const auto& [cuda_id, gpu] : own != numbers_by_pid.end() ? own->second : usual_numbers) {
      const auto device = by_gpu.find(gpu);
      if (device == by_gpu.end()) continue;
      process->devices.push_back(device->second);
      process->devices.back().id = cuda_id;
    }
  }
}

void ReadStreams(Database& database, const NsysProcesses& processes) {
  constexpr std::int64_t kNullStream = 3;
  std::map<std::uint32_t, std::map<std::uint32_t, StreamInfo>> by_pid;
  const auto change = [&](const SqlRow& row, auto fn) {
    std::map<std::uint32_t, StreamInfo>& streams = by_pid[row.Id("processId")];
    const std::uint32_t id = row.Id("streamId");
    if (streams.size() < kMaxListedNames)
      fn(streams.try_emplace(id, StreamInfo{id, std::nullopt}).first->second);
  };
  database.ForEach("TARGET_INFO_CUDA_STREAM", {}, [&](const SqlRow& row) {
    if (row.Number("flag") == kNullStream)
      change(row, [](StreamInfo& stream) { stream.is_default = true; });
  });
  database.ForEach("TARGET_INFO_NVTX_CUDA_STREAM", {}, [&](const SqlRow& row) {
    change(row, [&](StreamInfo& stream) { stream.name = Label(row.Text("name")); });
  });
  for (const auto& [id, process] : processes) {
    for (const auto& [number, stream] : by_pid[process->pid]) process->streams.push_back(stream);
  }
}

}  // namespace

NsysStrings::NsysStrings(Database& database) {
  database.ForEach("StringIds", {"id", "value"},
                   [&](const SqlRow& row) { by_id_[row.Number("id")] = row.Text("value"); });
}

std::string_view NsysStrings::Of(const SqlRow& row, const char* column) const {
  if (!row.Has(column)) return {};
  const auto found = by_id_.find(row.Number(column));
  return found == by_id_.end() ? std::string_view() : found->second;
}

void DescribeNsysProcesses(Database& database, const NsysStrings& strings,
                           const NsysProcesses& processes) {
  const std::string producer = ReadProducer(database);
  for (const auto& [id, process] : processes) process->producer = producer;
  ReadNames(database, strings, processes);
  ReadDevices(database, processes);
  ReadStreams(database, processes);
}

}  // namespace gpuprof::impl
