#include "programs/dsh-world/commands.h"

#include <algorithm>

namespace dsh::world {
namespace {

constexpr size_t max_unsent_bytes = 256 << 10;
// Most commands end sooner, and their output then goes in one piece instead of waking two processes for each line.
constexpr Millis first_read_delay{5};
constexpr std::array streams{OutputStream::out, OutputStream::err};

const os::Fd& pipe_of(const os::Supervised& process, OutputStream stream) {
  return stream == OutputStream::out ? process.output : process.errors;
}

}  // namespace

Commands::Commands(RpcPeer& peer, os::Supervisor& supervisor) : peer_(peer), supervisor_(supervisor) {
  peer.serve<Status>([this](Status, const std::string&) {
    return ready(WithBytes<Status::Reply>{{protocol_version, static_cast<int>(commands_.size())}, {}});
  });
  peer.serve<Run>([this](Run request, const std::string&) { return run(std::move(request)); });
  peer.serve<Release>([this](Release request, const std::string&) { return release(std::move(request)); });
  peer.listen<Terminate>([this](const Terminate& request, std::string_view) {
    if (const auto found = commands_.find(request.id); found != commands_.end()) {
      found->second.terminated = true;
      found->second.process->terminate();
    }
  });
}

size_t Commands::forward(int64_t id, OutputStream stream) {
  Command& command = commands_.at(id);
  std::string bytes;
  if (pipe_of(*command.process, stream).read_available(bytes) == os::Input::ended)
    command.watches[std::to_underlying(stream)].reset();
  if (!bytes.empty() && !command.answered) peer_.notify(Output{id, stream}, bytes);
  return bytes.size();
}

void Commands::set_reading(int64_t id, Command& command) {
  for (const OutputStream stream : streams) {
    std::function<void()> read = [this, id, stream] {
      forward(id, stream);
      apply_backpressure();
    };
    if (auto& watch = command.watches[std::to_underlying(stream)])
      watch->on_readable(paused_ ? nullptr : std::move(read));
  }
}

// While the host is behind, the pipes fill up and the commands wait.
void Commands::apply_backpressure() {
  if (paused_ || peer_.unsent_bytes() < max_unsent_bytes) return;
  background_.spawn([this] -> Task<> {
    for (const bool paused : {true, false}) {
      paused_ = paused;
      for (auto& [id, command] : commands_) set_reading(id, command);
      if (paused) co_await peer_.drained();
    }
  });
}

RpcPeer::Replied<Run> Commands::run(Run request) {
  const int64_t id = request.id;
  auto process = co_await supervisor_.run(request.program, Millis(request.grace_ms));
  Command& command = commands_[id];
  command.owner = std::move(request.owner);
  command.process = std::move(process);
  command.start_reading.set(first_read_delay, [this, id, &command] {
    for (const OutputStream stream : streams)
      command.watches[std::to_underlying(stream)].emplace(pipe_of(*command.process, stream).get());
    set_reading(id, command);
  });

  const Result<os::ExitStatus> status = co_await attempt(command.process->exited());
  if (command.terminated || command.owner.empty()) {
    command.process->terminate();
    co_await command.process->all_gone();
  }
  // Only what is in the pipes now: a survivor may go on writing for ever.
  for (const OutputStream stream : streams) {
    for (size_t left = pipe_of(*command.process, stream).buffered_bytes(), got = 1; left > 0 && got > 0;
         left -= std::min(left, got))
      got = forward(id, stream);
  }
  command.answered = true;
  background_.spawn(forget_when_gone(id));
  const os::ExitStatus exit = co_await status;
  co_return {{exit.code, exit.signal}, {}};
}

Task<> Commands::forget_when_gone(int64_t id) {
  co_await commands_.at(id).process->all_gone();
  commands_.erase(id);
  forgotten_.notify();
}

RpcPeer::Replied<Release> Commands::release(Release request) {
  const auto is_owned = [&](const auto& entry) { return entry.second.owner == request.owner; };
  for (const auto& entry : commands_) {
    if (is_owned(entry)) entry.second.process->terminate();
  }
  co_await forgotten_.until([&] { return std::ranges::none_of(commands_, is_owned); });
  co_return WithBytes<Nothing>();
}

}  // namespace dsh::world
