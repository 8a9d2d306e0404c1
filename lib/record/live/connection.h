// One client of a live Session, from its request to the end of its answer. Nothing here waits.
#pragma once

#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/format/storage.h"
#include "lib/record/host/worker.h"

namespace gpuprof::impl {

// Not thread-safe.
class LiveConnection {
 public:
  enum class State { kAsking, kWaiting, kAnswering, kDone };

  explicit LiveConnection(std::shared_ptr<const File> socket);

  [[nodiscard]] State state() const { return socket_->Lost() ? State::kDone : state_; }
  [[nodiscard]] int fd() const { return socket_->fd(); }
  // How long it has been the client's turn: to ask, or to read its answer.
  [[nodiscard]] std::chrono::nanoseconds KeptWaitingFor() const;
  // Once it is waiting: how far back it asked for, or 0 for all.
  [[nodiscard]] std::chrono::nanoseconds last() const { return last_; }

  // Reads or writes what the socket is ready for.
  void Advance();
  // `trace` must have its Storage.
  void Answer(const Trace& trace);
  void Refuse(const Status& why);
  void Drop() { state_ = State::kDone; }

 private:
  void ReadRequest();
  void BeginAnswer(std::string_view kind, std::deque<Segment> body);
  void WriteAnswer();

  std::shared_ptr<const File> socket_;
  State state_ = State::kAsking;
  Deadline its_turn_since_ = After({});
  std::string request_;
  std::chrono::nanoseconds last_{};
  std::deque<Segment> unsent_;
  std::uint64_t sent_of_first_ = 0;
};

}  // namespace gpuprof::impl
