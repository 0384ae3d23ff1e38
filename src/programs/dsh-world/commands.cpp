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
  peer.serve<Run>([this](Run request, std::string bytes) { return run(std::move(request), std::move(bytes)); });
  peer.listen<Input>([this](const Input& input, std::string_view bytes) {
    if (const auto found = commands_.find(input.id); found != commands_.end()) {
      found->second.unsent += bytes;
      write_unsent(found->second);
    }
  });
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
  if (command.channel && stream == OutputStream::err) forward_buffered(id, OutputStream::out);
  if (!bytes.empty() && !command.answered) peer_.notify(Output{id, stream}, bytes);
  return bytes.size();
}

// Only what is in the pipe now: a survivor may go on writing for ever.
void Commands::forward_buffered(int64_t id, OutputStream stream) {
  for (size_t left = pipe_of(*commands_.at(id).process, stream).buffered_bytes(), got = 1; left > 0 && got > 0;
       left -= std::min(left, got))
    got = forward(id, stream);
}

void Commands::write_unsent(Command& command) {
  if (auto& watch = command.watches[std::to_underlying(OutputStream::err)])
    os::write_when_ready(command.process->errors, *watch, command.unsent);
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

RpcPeer::Replied<Run> Commands::run(Run request, std::string opening) {
  const int64_t id = request.id;
  auto process = co_await supervisor_.run(request.program, Millis(request.grace_ms), request.channel);
  Command& command = commands_[id];
  command.owner = std::move(request.owner);
  command.process = std::move(process);
  command.channel = request.channel;
  command.unsent = std::move(opening);
  command.start_reading.set(request.channel ? Millis(0) : first_read_delay, [this, id, &command] {
    for (const OutputStream stream : streams)
      command.watches[std::to_underlying(stream)].emplace(pipe_of(*command.process, stream).get());
    set_reading(id, command);
    write_unsent(command);
  });

  const Result<os::ExitStatus> status = co_await attempt(command.process->exited());
  if (command.terminated || command.owner.empty()) {
    command.process->terminate();
    co_await command.process->all_gone();
  }
  for (const OutputStream stream : streams) forward_buffered(id, stream);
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
