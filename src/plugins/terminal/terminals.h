// The `terminals` service: programs on real pseudo-terminals in the execution world. A terminal belongs to one agent,
// and ends with it or when its session's policy is narrowed. Other plugins add the types of terminal.
#pragma once

#include "kernel/registry.h"
#include "plugins/agent/agent.h"
#include "plugins/terminal/screen_text.h"

namespace dsh {

class SandboxPolicy;
class World;
class Worlds;

struct TerminalLimits {
  ScreenSize size;
  int max_read_bytes = 32 << 10;
  int idle_ms = 3000;
  int timeout_ms = 30'000;
  int grace_ms = 3000;

  void describe(Fields& fields) {
    size.describe(fields);
    fields.optional("maxReadBytes", max_read_bytes, "The most text in one result.").at_least(1);
    fields.optional("idleSilenceMs", idle_ms, "A send returns after so much silence.").at_least(1);
    fields.optional("timeoutMs", timeout_ms, "A send returns after this long in any case.").at_least(1);
    fields.optional("disposeGraceMs", grace_ms, "Between SIGTERM and SIGKILL.").at_least(0);
  }
};

struct TerminalType {
  std::vector<std::string> argv;
  std::function<std::vector<std::string>(const Agent& owner)> environment;
  TerminalLimits limits;
};

struct TerminalInfo {
  std::string id;
  std::string name;
  std::string type;
  std::optional<ProcessExit> exit;

  void describe(Fields& fields) {
    fields.required("sessionId", id);
    fields.sparse("name", name);
    fields.required("type", type);
    fields.optional("exit", exit);
  }
};

enum class WaitReason : uint8_t { stdin_read, inferred_idle, timeout, session_exit };
constexpr auto names_of(WaitReason /*tag*/) {
  return std::to_array<std::string_view>({"stdin_read", "inferred_idle", "timeout", "session_exit"});
}

// A patient wait ends neither on silence nor on time.
enum class Patience : uint8_t { limited, endless };

class Terminal {
 public:
  Terminal(std::shared_ptr<World> world, Policy policy, int64_t number, TerminalLimits limits, TerminalInfo info)
      : world_(std::move(world)),
        policy_(std::move(policy)),
        number_(number),
        limits_(limits),
        info_(std::move(info)) {}

  const TerminalInfo& info() const { return info_; }
  SandboxMode mode() const { return policy_.mode; }

  Task<> type(std::string text, bool submit);
  // Waits until there is reason to look at the screen.
  Task<WaitReason> settle(Patience patience, Stop stop);
  // Without a count: what is new since the last input. `offset` leaves out the newest lines.
  Task<ScreenText> read(int64_t offset = 0, std::optional<int64_t> count = {});
  // Returns the foreground process group, which gets it.
  Task<int> signal(std::string name);

 private:
  friend class Terminals;

  Task<> refresh();
  Task<> close();

  std::shared_ptr<World> world_;
  Policy policy_;
  int64_t number_;
  TerminalLimits limits_;
  TerminalInfo info_;
};

class Terminals {
 public:
  static constexpr std::string_view key = "terminals";
  using Found = Task<std::shared_ptr<Terminal>>;

  Terminals(Worlds& worlds, SandboxPolicy& policies) : worlds_(worlds), policies_(policies) {}

  Result<Effect> add_type(Context& ctx, std::string name, TerminalType type) {
    return types_.add(ctx, std::move(name), std::move(type));
  }

  // Fails with NO_BACKEND, DUPLICATE_NAME or TERMINAL_LIMIT.
  Found open(Agent& owner, std::string type, std::string name, std::string cwd, Stop stop);
  // By id or name. Fails with NO_SESSION, also for one that has had to end.
  Found find(Agent& owner, std::string id);
  Task<std::vector<TerminalInfo>> list(Agent& owner);
  // Ends all that runs in it.
  Task<> close(Agent& owner, std::string id);

  Task<> close_owned(std::string owner, std::optional<SandboxMode> wider_than = {});
  Task<> close_all();

 private:
  Task<> close_unfit(Agent& owner);
  Task<> close_if(std::string owner, std::function<bool(const Terminal&)> chosen);

  Worlds& worlds_;
  SandboxPolicy& policies_;
  Registry<TerminalType> types_{"type of terminal"};
  StringMap<std::vector<std::shared_ptr<Terminal>>> open_;  // By owner.
  int64_t last_number_ = 0;
};

}  // namespace dsh
