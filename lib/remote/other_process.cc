#include "lib/remote/other_process.h"

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/record/live/protocol.h"

namespace gpuprof::impl {
namespace {

std::string ProcPath(pid_t pid, const char* entry) {
  return absl::StrCat("/proc/", pid, "/", entry);
}

}  // namespace

std::optional<OtherProcess> OtherProcess::Find(pid_t id) {
  std::ifstream status(ProcPath(id, "status"));
  OtherProcess process;
  for (std::string line; std::getline(status, line);) {
    std::istringstream fields(line);
    std::string key;
    fields >> key >> std::ws;
    if (key == "Name:") std::getline(fields, process.program);
    if (key == "State:") fields >> process.state;
    if (key == "Tgid:") fields >> process.pid;
    if (key == "PPid:") fields >> process.parent;
    if (uid_t real = 0; key == "Uid:") fields >> real >> process.user;
    for (pid_t inner = 0; key == "NStgid:" && fields >> inner;) process.own_pid = inner;
  }
  if (process.pid == 0) return std::nullopt;
  if (process.own_pid == 0) process.own_pid = process.pid;
  return process;
}

std::string OtherProcess::Label() const {
  return absl::StrCat("process ", pid, " (", Printable(program), ")");
}

std::vector<OtherProcess> OtherProcess::Descendants() const {
  std::multimap<pid_t, OtherProcess> by_parent;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    pid_t id = 0;
    if (!absl::SimpleAtoi(entry->path().filename().string(), &id)) continue;
    if (std::optional<OtherProcess> other = Find(id)) by_parent.emplace(other->parent, *other);
  }
  std::vector<OtherProcess> family = {*this};
  for (std::size_t i = 0; i < family.size(); ++i) {
    while (auto child = by_parent.extract(family[i].pid))
      family.push_back(std::move(child.mapped()));
  }
  family.erase(family.begin());
  return family;
}

std::string OtherProcess::Variable(const std::string& name) const {
  std::ifstream variables(ProcPath(pid, "environ"));
  for (std::string entry; std::getline(variables, entry, '\0');) {
    if (StartsWith(entry, name + "=")) return entry.substr(name.size() + 1);
  }
  return "";
}

std::vector<std::string> OtherProcess::LiveSockets() const {
  const std::string prefix = absl::StrCat(" @", std::string(kLiveSocketPrefix), own_pid, "-");
  // Each connection is listed under its listener's name too.
  std::set<std::pair<std::uint64_t, std::string>> by_age;
  std::ifstream sockets(ProcPath(pid, "net/unix"));
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(prefix);
    if (at == std::string::npos) continue;
    by_age.emplace(std::strtoull(line.c_str() + at + prefix.size(), nullptr, 10),
                   line.substr(at + 2));
  }
  std::vector<std::string> names;
  names.reserve(by_age.size());
  for (const auto& [began, name] : by_age) names.push_back(name);
  return names;
}

bool OtherProcess::InOtherNetworkNamespace() const {
  std::error_code error;
  const std::filesystem::path its = std::filesystem::read_symlink(ProcPath(pid, "ns/net"), error);
  return !error && its != std::filesystem::read_symlink("/proc/self/ns/net", error);
}

}  // namespace gpuprof::impl
