// Read before edit: a file can be changed only in the version that the model last saw. What it saw is in the log, so
// the rule holds across a resume.
#include "kernel/plugin.h"
#include "plugins/fs/events.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

struct Observed {
  static constexpr std::string_view type = "fs/observed";
  static constexpr bool ignorable = true;

  std::string call_id;
  std::string path;
  std::string version;

  void describe(Fields& fields) {
    fields.required("callId", call_id);
    fields.required("path", path);
    fields.sparse("version", version);
  }
};

struct Observations {
  static constexpr std::string_view key = "fs-observations/1";

  StringMap<std::string> versions;
  std::vector<Observed> undelivered;  // A read counts only once its result has reached the model.

  void apply(const SessionEvent& event) {
    if (const auto* observed = event.as<Observed>()) {
      if (observed->version.empty()) {
        versions.erase(observed->path);
      } else {
        undelivered.push_back(*observed);
      }
    } else if (const auto* result = event.as<logged::ToolResult>()) {
      const auto is_its = [&](const Observed& pending) { return pending.call_id == result->message.source.call_id; };
      for (const Observed& pending : undelivered) {
        if (is_its(pending) && !result->error) versions[pending.path] = pending.version;
      }
      std::erase_if(undelivered, is_its);
    }
  }

  void describe(Fields& fields) {
    fields.required("versions", versions);
    fields.required("undelivered", undelivered);
  }
};

Task<Precondition> require_seen(FileEvent& event, Next<Precondition> next) {
  co_await next();  // So that policies further in can still refuse.
  const auto& versions = (co_await event.call.session().view<Observations>())->versions;
  const auto seen = versions.find(event.path);
  co_return seen == versions.end() ? Precondition{Precondition::Kind::absent}
                                   : Precondition{Precondition::Kind::version, seen->second};
}

void apply(Context& ctx, Sessions& sessions) {
  sessions.project<Observations>(ctx);
  ctx.on<FileObserved>([](const FileObserved& event) {
    event.call.session().append(Observed{event.call.id, event.path, event.version});
  });
  ctx.on<WriteIntent>(require_seen);
  ctx.on<EditIntent>(require_seen);
}

}  // namespace

Plugin fs_observation_policy_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
