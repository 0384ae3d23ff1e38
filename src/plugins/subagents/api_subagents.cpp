// The API's method for the tree under a session.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"
#include "plugins/subagents/subagents.h"

namespace dsh {
namespace {

struct ListSubagents : api::OfSession {
  static constexpr std::string_view method = "subagent/list";
  static constexpr std::string_view doc = "The whole tree of subagents under a session. It opens nothing.";

  struct Reply {
    std::vector<ChildRecord> subagents;
    Usage usage;
    std::optional<double> cost;

    void describe(Fields& fields) {
      fields.required("subagents", subagents, "Oldest first, each before its own children.");
      fields.required("usage", usage, "Of them all, without the session's own.");
      fields.optional("cost", cost, "Of those that have one.");
    }
  };
};

Task<ListSubagents::Reply> list(Subagents& subagents, ListSubagents params, ApiClient& /*client*/) {
  ListSubagents::Reply reply{co_await subagents.list(std::move(params.session_id), true)};
  for (const ChildRecord& child : reply.subagents) {
    reply.usage += child.usage;
    if (child.cost) reply.cost = reply.cost.value_or(0) + *child.cost;
  }
  co_return reply;
}

Result<> apply(Context& ctx, Api& api, Subagents& subagents) {
  DSH_TRY(api.add<ListSubagents>(ctx, std::bind_front(list, std::ref(subagents)), {.bulky = true}));
  return {};
}

}  // namespace

Plugin api_subagents_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
