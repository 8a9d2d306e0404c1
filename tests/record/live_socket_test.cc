// Who a live Session answers, and what its clients cannot do to it or to each other.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/record/live_testing.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr uid_t kNobody = 65534;

Session StartLiveSession() { return Session(Options().SetKeepLast(1h).SetLive(true)); }

std::string OwnLiveSocket() {
  const std::set<std::string> names = LiveSocketsOf(getpid());
  REQUIRE(names.size() == 1);
  return *names.begin();
}

std::string Exchange(const std::string& name, const std::string& request) {
  const RawSocket client;
  if (!client.Connect(name)) return "no connection";
  client.Send(request);
  return client.Receive();
}

Finished SnapshotTo(const std::string& path, pid_t pid = getpid()) {
  return Gpuprof({"snapshot", std::to_string(pid), "-o", path});
}

// About a megabyte, which no socket's buffer holds.
void RecordIncompressibleRanges() {
  std::mt19937_64 random(1);
  for (int i = 0; i < 200; ++i) {
    std::string name;
    while (name.size() < 10'000) name += std::to_string(random());
    const Range range(name);
  }
}

// Those of this process that are sockets.
std::set<int> SocketDescriptors() {
  std::set<int> sockets;
  for (int fd = 0; fd < 256; ++fd) {
    struct stat facts {};
    if (fstat(fd, &facts) == 0 && S_ISSOCK(facts.st_mode)) sockets.insert(fd);
  }
  return sockets;
}

bool CanChangeUser() {
  return InChild([] { _exit(setuid(kNobody) == 0 && getuid() == kNobody ? 0 : 1); }).code == 0 &&
         geteuid() != kNobody;
}

// Runs the command against a socket of this process's, which says `answer` whatever it is asked.
Finished SnapshotFromMock(pid_t named_for, const std::string& answer) {
  const RawSocket listener;
  REQUIRE(listener.Listen("gpuprof-live-" + std::to_string(named_for) + "-1-mock"));
  std::thread mock(
      [&] { RawSocket(accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)).Send(answer); });
  Finished finished = SnapshotTo("mock.gpuprof", named_for);
  mock.join();
  CHECK(finished.code == 2);
  CHECK(!std::filesystem::exists("mock.gpuprof"));
  return finished;
}

TEST_CASE("clients that never ask or never read hold up neither the host nor other clients") {
  UseStandin();
  const Scratch scratch;
  Session session = StartLiveSession();
  RecordIncompressibleRanges();
  Launch(3);
  const std::string name = OwnLiveSocket();
  // More than it has places for.
  const std::vector<RawSocket> stuck(12);
  for (std::size_t i = 0; i < stuck.size(); ++i) {
    REQUIRE(stuck[i].Connect(name));
    if (i % 3 == 0) stuck[i].Send(kWholeSnapshotRequest);
    if (i % 3 == 1) stuck[i].Send("gpuprof 1 snap");
  }
  REQUIRE(stuck[0].Receive(6) == "trace ");

  Launch(2);
  GPUPROF_CHECK(session.Snapshot(), Kernels().Count() == 5);
  REQUIRE(SnapshotTo("beside.gpuprof").code == 0);
  CHECK(std::filesystem::file_size("beside.gpuprof") > 500'000);
  GPUPROF_CHECK(MustLoad("beside.gpuprof"), Kernels().Count() == 5);
  const Trace trace = session.Stop();
  REQUIRE_OK(trace.status());
  CHECK_COMPLETE(trace);
}

TEST_CASE("a client that babbles is refused, and one that hangs up raises no signal") {
  UseStandin();
  const Scratch scratch;
  std::signal(SIGPIPE, SIG_DFL);
  const Session session = StartLiveSession();
  RecordIncompressibleRanges();
  const std::string name = OwnLiveSocket();
  for (const std::string& request :
       {std::string("GET / HTTP/1.1\n"), std::string(100'000, 'x'), std::string(100, '\0'),
        std::string("gpuprof 2 snapshot 0\n"), std::string("gpuprof 1 snapshot -1\n"),
        std::string("gpuprof 1 snapshot 99999999999999999999999\n")}) {
    CHECK_HAS(Exchange(name, request), "It did not understand the request.");
  }
  CHECK(Exchange(name, "gpuprof 1 snapshot 9000000000000000000\n").substr(0, 6) == "trace ");
  for (const std::size_t bytes : {0U, 1000U}) {
    const RawSocket leaving;
    REQUIRE(leaving.Connect(name));
    leaving.Send(kWholeSnapshotRequest);
    CHECK(leaving.Receive(bytes).size() == bytes);
  }
  CHECK(SnapshotTo("after.gpuprof").code == 0);
}

TEST_CASE("a live Session answers no other user") {
  if (!CanChangeUser()) SKIP_TEST("It takes root to become another user.");
  UseStandin();
  const Session session = StartLiveSession();
  const std::string name = OwnLiveSocket();
  // The second connects as the owner, which is all that some systems would show.
  for (const bool connects_first : {false, true}) {
    const Finished stranger = InChild([&] {
      const RawSocket client;
      if (connects_first && !client.Connect(name)) _exit(1);
      if (setuid(kNobody) != 0 || (!connects_first && !client.Connect(name))) _exit(1);
      if (connects_first) client.Send(kWholeSnapshotRequest);
      std::cout << client.Receive(200) << std::flush;
      _exit(0);
    });
    CHECK(stranger.out.substr(0, 8) == "refused ");
    CHECK_HAS(stranger.out, "It answers only the user that it runs as.");
  }
}

TEST_CASE("not even root reads another user's process") {
  if (!CanChangeUser()) SKIP_TEST("It takes root to become another user.");
  UseStandin();
  const Scratch scratch;
  const pid_t host = fork();
  if (host == 0) {
    alarm(60);
    const Session loaded;
    if (setuid(kNobody) != 0) _exit(1);
    const Session session = StartLiveSession();
    pause();
  }
  REQUIRE(Eventually([&] { return !LiveSocketsOf(host).empty(); }));
  CHECK_HAS(SnapshotTo("theirs.gpuprof", host).err, "It runs as user 65534, and you are user 0.");
  CHECK_HAS(Exchange(*LiveSocketsOf(host).begin(), kWholeSnapshotRequest), "refused ");
  kill(host, SIGKILL);
  waitpid(host, nullptr, 0);
}

TEST_CASE("the command takes nothing from a socket that only bears a process's name") {
  const Scratch scratch;
  const pid_t bystander = fork();
  if (bystander == 0) {
    alarm(60);
    pause();
  }
  CHECK_HAS(SnapshotFromMock(bystander, "trace 4\nfake").err, "belongs to another process");
  kill(bystander, SIGKILL);
  waitpid(bystander, nullptr, 0);
}

TEST_CASE("a broken answer leaves no file, and cannot steer the terminal") {
  const Scratch scratch;
  CHECK_HAS(SnapshotFromMock(getpid(), "trace 1000\nshort").err, "before its answer was whole");
  CHECK_HAS(SnapshotFromMock(getpid(), "trace -1\n").err, "cannot be understood");
  CHECK_HAS(SnapshotFromMock(getpid(), std::string(100, 'x')).err, "cannot be understood");
  CHECK_HAS(SnapshotFromMock(getpid(), "refused 9\n\033[2J\n\033[1A").err, "\\x1B[2J \\x1B[1A");
}

TEST_CASE("neither a forked child nor a new program inherits a live Session's sockets") {
  UseStandin();
  const Scratch scratch;
  const std::set<int> before = SocketDescriptors();
  const Session session = StartLiveSession();
  const RawSocket client;
  REQUIRE(client.Connect(OwnLiveSocket()));
  // The listener, and both ends of the connection.
  REQUIRE(Eventually([&] { return SocketDescriptors().size() == before.size() + 3; }));
  for (const int fd : SocketDescriptors()) {
    if (before.count(fd) == 0) CHECK((fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0);
  }
  const Finished child = InChild([&] { std::cout << SocketDescriptors().size() - before.size(); });
  CHECK(child.out == "1");
  client.Send(kWholeSnapshotRequest);
  CHECK(client.Receive(6) == "trace ");
  CHECK(SnapshotTo("after.gpuprof").code == 0);
}

TEST_CASE("a program that closes the socket keeps its own file, and can be read again") {
  UseStandin();
  const Scratch scratch;
  const std::set<int> before = SocketDescriptors();
  Session session = StartLiveSession();
  std::set<int> sockets = SocketDescriptors();
  for (const int fd : before) sockets.erase(fd);
  REQUIRE(sockets.size() == 1);
  const std::string name = OwnLiveSocket();
  const int taken = *sockets.begin();
  const int file = open("own", O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  REQUIRE(dup2(file, taken) == taken);
  REQUIRE(Eventually([&] { return SocketDescriptors().size() == before.size() + 1; }));
  CHECK(Eventually([&] { return Exchange(name, kWholeSnapshotRequest).substr(0, 6) == "trace "; }));
  session.Stop();
  REQUIRE(Eventually([&] { return SocketDescriptors() == before; }));
  CHECK(write(taken, "mine", 4) == 4);
  CHECK(ReadFile("own") == "mine");
}

TEST_CASE("clients come and go while live Sessions record, start and stop", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  std::atomic<bool> done{false};
  std::atomic<int> traces{0};
  std::vector<std::thread> clients(3);
  for (std::thread& client : clients) {
    client = std::thread([&] {
      for (; !done; std::this_thread::sleep_for(5ms)) {
        for (const std::string& name : LiveSocketsOf(getpid()))
          traces += Exchange(name, kWholeSnapshotRequest).substr(0, 6) == "trace " ? 1 : 0;
      }
    });
  }
  for (int round = 0; round < 4; ++round) {
    Session session = StartLiveSession();
    int launched = 0;
    const int enough = traces + 4;
    CHECK(Eventually([&] {
      Launch(20);
      launched += 20;
      return traces >= enough;
    }));
    GPUPROF_CHECK(session.Stop(), Kernels().Count() == launched);
  }
  done = true;
  for (std::thread& client : clients) client.join();
  CHECK(Eventually([] { return LiveSocketsOf(getpid()).empty(); }));
}

}  // namespace
}  // namespace gpuprof::testing
