// The real base bundle, through the real loader, in a scratch home, with a model that the test scripts.
#pragma once

#include <sys/resource.h>

#include <deque>

#include "apps/apps.h"
#include "base/os/file.h"
#include "kernel/launch.h"
#include "kernel/profile.h"
#include "plugins/agent/agents.h"
#include "plugins/llm/llm.h"
#include "plugins/session/sessions.h"
#include "plugins/tools/tools.h"
#include "programs/dsh/builtins.h"

namespace dsh::test {

// Each reply makes one call for each name in its entry. After the script, it answers in words.
class ScriptedModel : public LlmAdapter {
 public:
  Task<std::string> check() override { co_return "scripted"; }

  Task<FinishReason> stream(const LlmRequest& request, ReplyWriter& reply) override {
    requests.push_back(request.history->messages);
    reply.add_text("words");
    co_await sleep_for(Millis(0), request.stop);
    if (script.empty()) co_return FinishReason();
    for (const std::string& name : script.front())
      reply.add_to_tool_call(reply.open_tool_call(), fmt::format("call-{}", ++calls_), name, "{}");
    script.pop_front();
    co_return FinishReason();
  }

  std::deque<std::vector<std::string>> script;
  std::vector<std::vector<std::shared_ptr<const Message>>> requests;

 private:
  int calls_ = 0;
};

struct Stage {
  Kernel& kernel;
  Context& ctx;  // For the test's own registrations.
  ScriptedModel& model;
  Agents& agents;
  Sessions& sessions;
  Tools& tools;
  std::string home;

  Task<Agent*> new_agent() const {
    co_return &agents.create(co_await sessions.create(home), {.provider = "scripted", .model = "any"});
  }

  static Task<> play(std::function<Task<>(Stage&)> body) {
    const std::string home = co_await os::make_temporary_directory("dsh-unit-");
    Composition rows = co_await compose_profile({.name = "headless", .home = home}, tell_user);
    rlimit open_files{};  // Each live session holds a lock.
    getrlimit(RLIMIT_NOFILE, &open_files);
    open_files.rlim_cur = open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &open_files);

    ScriptedModel model;
    Kernel kernel;
    Context& root = kernel.root();
    root.provide<Launch>(home, home, "headless", "test");
    root.provide<Loader>(builtins, std::move(rows)).mount_all(root);
    Context& ctx = root.mount({}, {.label = "test", .inject = {"llm", "tools", "sessions"}})->context();
    std::ignore = root.find<Llm>()->add_adapter(ctx, "scripted", model);

    Stage stage{kernel, ctx, model, *root.find<Agents>(), *root.find<Sessions>(), *root.find<Tools>(), home};
    const Result<> outcome = co_await attempt(body(stage));
    co_await kernel.shutdown();
    co_await os::remove_tree(home);
    co_await outcome;
  }
};

}  // namespace dsh::test
