#include "lib/record/sink/ring_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "lib/record/sink/successor_file.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;
using testing::MustLoad;
using testing::Scratch;

// A flight recorder that keeps its last ten chunks in the file "t". Each has 1,000 kernels, which
// are named after its turn, and takes about 3 KB.
class TenChunkRecorder {
 public:
  static constexpr std::size_t kChunks = 10;
  static constexpr int kKernels = 1000;
  static constexpr std::int64_t kTurnNs = 1'000'000'000;

  TenChunkRecorder() {
    window_.id = 1;
    window_.sources = Bit(Source::kKernels);
  }

  Status Turn() {
    ++turn_;
    ChunkBuilder builder([&](const EncodedChunk& chunk) {
      kept_.emplace_back(++sequence_, Frame());
      kept_.back().second = frames_.Write({1, sequence_}, chunk);
    });
    Shape shape;
    shape.name = builder.Name("turn" + std::to_string(turn_));
    for (int i = 0; i < kKernels; ++i) {
      const std::int64_t start = turn_ * kTurnNs + std::int64_t{i} * 100'000;
      builder.Add(Kind::kKernel, shape, {start, start + static_cast<int>(random_() % 50'000)});
    }
    builder.Cut();
    ring_.Append(kept_.back().second);
    if (kept_.size() > kChunks) kept_.pop_front();
    const auto held = static_cast<std::int64_t>(kept_.size());
    window_.begin_ns = window_.retained_from_ns = (turn_ - held + 1) * kTurnNs;
    window_.shared_begin = true;
    window_.first_chunk = kept_.front().first;
    window_.last_chunk = kept_.back().first;
    window_.rows = kept_.size() * kKernels;
    return ring_.Update(process_, window_);
  }

  void Turns(int count) {
    for (int i = 0; i < count; ++i) std::ignore = Turn();
  }

  Status Close() {
    window_.closed = true;
    window_.end_ns = (turn_ + 1) * kTurnNs;
    return ring_.Update(process_, window_);
  }

  [[nodiscard]] std::uint64_t KeptBytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [sequence, frame] : kept_) bytes += frame->size();
    return bytes;
  }

 private:
  static std::shared_ptr<TraceFile> OpenFile() {
    const std::shared_ptr<File> file = File::Open("t", O_RDWR | O_CREAT).value();
    return std::make_shared<TraceFile>(file, fs::file_size("t"));
  }

  FrameWriter frames_;
  std::uint64_t sequence_ = 1;
  const Frame process_ = frames_.Write({1, 1}, ProcessInfo{});
  RingFile ring_{OpenFile(), [this](const WindowInfo& info) {
                   return frames_.Write({1, ++sequence_}, info);
                 }};
  std::minstd_rand random_{1};  // NOLINT(cert-msc*): any times will do
  std::int64_t turn_ = 0;
  WindowInfo window_;
  std::deque<std::pair<std::uint64_t, Frame>> kept_;
};

// The turns that have kernels in a trace, each of which must have all of them.
std::vector<int> TurnsIn(const std::string& path) {
  const Table table = testing::MustTabulate(MustLoad(path), "cuda_gpu_kern_sum");
  std::vector<int> turns;
  for (const std::string& name : testing::ColumnOf(table, "Name")) {
    CHECK(testing::At(table, name, "Instances") == "1000");
    turns.push_back(std::stoi(name.substr(std::string("turn").size())));
  }
  std::sort(turns.begin(), turns.end());
  return turns;
}

std::vector<int> TenUpTo(int last) {
  std::vector<int> turns;
  for (int turn = last - 9; turn <= last; ++turn) turns.push_back(turn);
  return turns;
}

std::string KernelsReason(const std::string& path) {
  return CoverageOf(MustLoad(path)).Of(gpuprof::Source::kKernels).reason;
}

// As a full disk does, it makes writes fail.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

TEST_CASE("RingFile: the file holds what is kept, stays bounded and private, and ends lean") {
  const Scratch scratch;
  TenChunkRecorder recorder;
  for (int turn = 1; turn <= 300; ++turn) {
    REQUIRE_OK(recorder.Turn());
    REQUIRE(fs::file_size("t") < 2 * recorder.KeptBytes() + RingFile::kSlackBytes + 1000);
    if (turn % 30 == 0) REQUIRE(TurnsIn("t") == TenUpTo(turn));
  }
  CHECK(scratch.Files() == std::vector<std::string>{"t"});
  CHECK(fs::status("t").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  REQUIRE_OK(recorder.Close());
  CHECK(fs::file_size("t") < recorder.KeptBytes() + 1000);
  CHECK(TurnsIn("t") == TenUpTo(300));
}

TEST_CASE("RingFile: a reader's file is never cut under it") {
  const Scratch scratch;
  TenChunkRecorder recorder;
  int replacements = 0;
  for (int turn = 1; turn <= 400; ++turn) {
    fs::create_hard_link("t", "opened");
    const std::uintmax_t size = fs::file_size("opened");
    recorder.Turns(1);
    REQUIRE(fs::file_size("opened") > size);
    replacements += fs::equivalent("t", "opened") ? 0 : 1;
    fs::remove("opened");
  }
  CHECK(replacements >= 3);
}

TEST_CASE("RingFile: what the file held before stays") {
  const Scratch scratch;
  testing::WriteFile("t", "earlier windows");
  TenChunkRecorder recorder;
  recorder.Turns(120);
  REQUIRE_OK(recorder.Close());
  CHECK(testing::ReadFile("t").substr(0, 15) == "earlier windows");
}

TEST_CASE("RingFile: it follows a file that is renamed, and brings back none that is removed") {
  const Scratch scratch;
  TenChunkRecorder recorder;
  recorder.Turns(1);
  fs::rename("t", "renamed");
  testing::WriteFile("t", "another's");
  recorder.Turns(119);
  CHECK(TurnsIn("renamed") == TenUpTo(120));
  fs::remove("renamed");
  recorder.Turns(120);
  CHECK(scratch.Files() == std::vector<std::string>{"t"});
  CHECK(testing::ReadFile("t") == "another's");
}

TEST_CASE("RingFile: where no second file can be made, it is rewritten in place") {
  const Scratch scratch;
  testing::WriteFile(SuccessorPathOf("t"), "in the way");
  TenChunkRecorder recorder;
  recorder.Turns(120);
  CHECK(fs::file_size("t") < 2 * recorder.KeptBytes() + RingFile::kSlackBytes);
  CHECK(TurnsIn("t") == TenUpTo(120));
  CHECK(testing::ReadFile(SuccessorPathOf("t")) == "in the way");
}

TEST_CASE("RingFile: with too little room it holds the newest chunks, says so, and recovers") {
  const Scratch scratch;
  TenChunkRecorder recorder;
  recorder.Turns(20);
  Status last;
  {
    const FileSizeLimit limit(recorder.KeptBytes() * 2 / 3);
    recorder.Turns(19);
    last = recorder.Turn();
  }
  CHECK_HAS(last, "ulimit -f");
  const std::vector<int> turns = TurnsIn("t");
  REQUIRE_FALSE(turns.empty());
  CHECK(turns.back() == 40);
  CHECK_HAS(KernelsReason("t"), "only the newer records");

  recorder.Turns(10);
  REQUIRE_OK(recorder.Close());
  CHECK(TurnsIn("t") == TenUpTo(50));
  CHECK_LACKS(KernelsReason("t"), "only the newer records");
}

TEST_CASE("RingFile: whenever its process is killed, the file has all the kept chunks") {
  for (const int delay_us : {0, 3'000, 11'000, 23'000, 47'000, 97'000}) {
    const Scratch scratch;
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      TenChunkRecorder recorder;
      recorder.Turns(20);
      std::raise(SIGSTOP);
      while (true) recorder.Turns(1);
    }
    waitpid(child, nullptr, WUNTRACED);
    kill(child, SIGCONT);
    usleep(static_cast<useconds_t>(delay_us));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    // One more, if it died between a chunk and the window that lets the oldest go.
    const std::vector<int> turns = TurnsIn("t");
    REQUIRE(turns.size() >= TenChunkRecorder::kChunks);
    CHECK(turns.back() - turns.front() + 1 == static_cast<int>(turns.size()));
    CHECK(turns.size() <= TenChunkRecorder::kChunks + 1);
  }
}

}  // namespace
}  // namespace gpuprof::impl
