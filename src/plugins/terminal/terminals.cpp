#include "plugins/terminal/terminals.h"

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/sandbox/policy.h"
#include "plugins/world/terminal_protocol.h"
#include "plugins/world/worlds.h"

namespace dsh {
namespace {

constexpr size_t max_terminals = 16;
constexpr Millis longest_pause{50};

}  // namespace

Task<> Terminal::type(std::string text, bool submit) {
  co_await refresh();
  if (info_.exit) co_await fail("NO_SESSION", "the program in terminal {} has ended; open another", info_.id);
  co_await world_->call_briefly(world::TypeInTerminal{{number_}, submit}, std::move(text));
}

Task<> Terminal::refresh() { info_.exit = (co_await world_->call_briefly(world::ProbeTerminal{{number_}})).value.exit; }

Task<WaitReason> Terminal::settle(Patience patience, Stop stop) {
  Canceller limit;
  if (patience == Patience::limited) limit.cancel_after(Millis(limits_.timeout_ms));
  for (Millis pause{1}; !limit.timed_out(); pause = std::min(pause + pause / 4 + Millis(1), longest_pause)) {
    co_await sleep_for(pause, stop);
    const auto state = (co_await world_->call_briefly(world::ProbeTerminal{{number_}})).value;
    info_.exit = state.exit;
    if (state.exit) co_return WaitReason::session_exit;
    if (state.awaits_input) co_return WaitReason::stdin_read;
    if (patience == Patience::limited && state.silent_ms >= limits_.idle_ms) co_return WaitReason::inferred_idle;
  }
  co_return WaitReason::timeout;
}

Task<ScreenText> Terminal::read(int64_t offset, std::optional<int64_t> count) {
  co_return (co_await world_->call_briefly(world::ReadTerminal{{number_}, offset, count, limits_.max_read_bytes}))
      .value;
}

Task<int> Terminal::signal(std::string name) {
  co_return (co_await world_->call_briefly(world::SignalTerminal{{number_}, std::move(name)})).value;
}

Task<> Terminal::close() {
  Canceller at_once;
  at_once.cancel();
  // If this fails the world is closed, which ends its processes too.
  std::ignore =
      co_await attempt(world_->call(world::CloseTerminal{{number_}}, at_once.token(), Millis(limits_.grace_ms)));
}

Terminals::Found Terminals::open(Agent& owner, std::string type_name, std::string name, std::string cwd, Stop stop) {
  const auto type = types_.find(owner.scope(), type_name);
  if (!type) {
    std::vector<std::string> known;
    for (const auto& [known_name, entry] : types_.visible(owner.scope())) known.push_back(known_name);
    co_return fail("NO_BACKEND", "there is no type of terminal \"{}\"; the types are: {}",
                   text::one_line(type_name, 100), text::join(known, ", "));
  }
  const Context::Hold hold(*type->owner);
  const std::vector<TerminalInfo> others = co_await list(owner);
  if (others.size() >= max_terminals)
    co_return fail("TERMINAL_LIMIT", "{} terminals are open, which is the limit; close one", others.size());
  if (!name.empty() && std::ranges::count(others, name, &TerminalInfo::name) > 0)
    co_return fail("DUPLICATE_NAME", "a terminal named \"{}\" is open already", name);

  const Policy policy = policies_.for_session(owner.session());
  const std::shared_ptr<World> world = co_await worlds_.acquire(policy, std::move(stop));
  const TerminalLimits& limits = type->value.limits;
  const int64_t number = world->new_id();
  co_await world->call_briefly(world::OpenTerminal{
      {number},
      {type->value.argv, world->environment_for(owner.id(), type->value.environment(owner)), std::move(cwd)},
      limits.size,
      limits.grace_ms});
  TerminalInfo info{fmt::format("pty-{}", ++last_number_), std::move(name), std::move(type_name)};
  co_return open_[owner.id()].emplace_back(std::make_shared<Terminal>(world, policy, number, limits, std::move(info)));
}

// A terminal outlives the checks that a new command would pass.
Task<> Terminals::close_unfit(Agent& owner) {
  co_await close_owned(owner.id(), policies_.for_session(owner.session()).mode);
  for (const std::shared_ptr<Terminal>& terminal : std::vector(open_[owner.id()])) {
    if (!co_await worlds_.is_current(*terminal->world_, terminal->policy_)) std::erase(open_[owner.id()], terminal);
  }
}

Terminals::Found Terminals::find(Agent& owner, std::string id) {
  co_await close_unfit(owner);
  for (const std::shared_ptr<Terminal>& terminal : open_[owner.id()]) {
    if (terminal->info_.id == id || (!id.empty() && terminal->info_.name == id)) co_return terminal;
  }
  co_return fail(
      "NO_SESSION",
      "there is no terminal \"{}\". Terminals do not survive a resume, or a change of the sandbox; open another",
      text::one_line(id, 100));
}

Task<std::vector<TerminalInfo>> Terminals::list(Agent& owner) {
  co_await close_unfit(owner);
  std::vector<TerminalInfo> infos;
  for (const std::shared_ptr<Terminal>& terminal : std::vector(open_[owner.id()])) {
    co_await terminal->refresh();
    infos.push_back(terminal->info_);
  }
  co_return infos;
}

Task<> Terminals::close(Agent& owner, std::string id) {
  const std::shared_ptr<Terminal> found = co_await find(owner, std::move(id));
  co_await close_if(owner.id(), [&](const Terminal& terminal) { return &terminal == found.get(); });
}

Task<> Terminals::close_owned(std::string owner, std::optional<SandboxMode> wider_than) {
  return close_if(std::move(owner), [wider_than](const Terminal& terminal) { return terminal.mode() > wider_than; });
}

Task<> Terminals::close_if(std::string owner, std::function<bool(const Terminal&)> chosen) {
  TaskScope closing;
  std::erase_if(open_[owner], [&](const std::shared_ptr<Terminal>& terminal) {
    if (!chosen(*terminal)) return false;
    closing.spawn([terminal] { return terminal->close(); });
    return true;
  });
  if (open_[owner].empty()) open_.erase(owner);
  co_await closing.join();
}

Task<> Terminals::close_all() {
  while (!open_.empty()) co_await close_owned(open_.begin()->first);
}

namespace {

void apply(Context& ctx, Worlds& worlds, SandboxPolicy& policies) {
  auto& terminals = ctx.provide<Terminals>(worlds, policies);
  ctx.defer_async([&] { return terminals.close_all(); });
  ctx.on<AgentDisposing>([&](const AgentDisposing& event) { return terminals.close_owned(event.agent.id()); });
  ctx.on<SandboxNarrowed>([&](const SandboxNarrowed& event) {
    return terminals.close_owned(event.agent.id(), policies.for_session(event.agent.session()).mode);
  });
}

}  // namespace

Plugin terminal_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
