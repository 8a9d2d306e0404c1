#include "lib/record/live/live_server.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tests/record/live_testing.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

using testing::RawSocket;

class ServerOfBytes {
 public:
  ServerOfBytes(std::size_t bytes, const LiveLimits& limits) {
    static auto* const sockets = new OwnSockets;
    Trace trace =
        Storage::MakeTrace({Segment::InMemory(std::make_shared<const std::string>(bytes, 'x'))});
    const auto snapshot = [trace, count = snapshots_](const AmendWindow&) {
      ++*count;
      return trace;
    };
    const Result<std::shared_ptr<LiveServer>> server =
        LiveServer::Start(*sockets, snapshot, limits);
    REQUIRE(server.ok());
    server_ = *server;
  }
  ServerOfBytes(const ServerOfBytes&) = delete;
  ServerOfBytes& operator=(const ServerOfBytes&) = delete;
  ~ServerOfBytes() { server_->Stop(); }

  [[nodiscard]] const std::string& name() const { return server_->name(); }
  [[nodiscard]] int snapshots() const { return *snapshots_; }

 private:
  const std::shared_ptr<std::atomic<int>> snapshots_ = std::make_shared<std::atomic<int>>(0);
  std::shared_ptr<LiveServer> server_;
};

TEST_CASE("a live server hangs up on a client that has had its time") {
  LiveLimits limits;
  limits.patience = std::chrono::milliseconds(50);
  const ServerOfBytes server(100, limits);
  const RawSocket silent;
  REQUIRE(silent.Connect(server.name()));
  CHECK(silent.Receive().empty());
}

TEST_CASE("clients cannot make a live server take snapshots without a rest", "[concurrency]") {
  LiveLimits limits;
  limits.rest = std::chrono::hours(1);
  const ServerOfBytes server(1 << 20, limits);
  const std::vector<RawSocket> clients(3);
  REQUIRE(clients[0].Connect(server.name()));
  clients[0].Send(testing::kWholeSnapshotRequest);
  CHECK(clients[0].Receive() == "trace 1048576\n" + std::string(1 << 20, 'x'));

  REQUIRE(clients[1].Connect(server.name()));
  clients[1].Send(testing::kWholeSnapshotRequest);
  // By this refusal, the request before it has been read.
  REQUIRE(clients[2].Connect(server.name()));
  clients[2].Send("hello\n");
  CHECK(clients[2].Receive(8) == "refused ");
  CHECK(server.snapshots() == 1);
}

}  // namespace
}  // namespace gpuprof::impl
