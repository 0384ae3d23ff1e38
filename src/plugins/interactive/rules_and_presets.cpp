// Reads and changes the user's permission rules and presets.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/permissions/permissions.h"

namespace dsh {
namespace {

struct Shelves {
  StringMap<std::vector<std::string>> rules;

  void describe(Fields& fields) { fields.required("rules", rules, "Under `user`, `project` and `session`."); }
};

struct ListRules {
  static constexpr std::string_view method = "rule/list";
  static constexpr std::string_view doc = "The permission rules for a workspace, remembered approvals among them.";
  using Reply = Shelves;

  std::string cwd;
  std::string session_id;

  void describe(Fields& fields) {
    fields.required("cwd", cwd);
    fields.sparse("ofSession", session_id, "An open session, whose own rules count too.");
  }
};

struct AddRule : ListRules {
  static constexpr std::string_view method = "rule/add";
  static constexpr std::string_view doc = "Adds a permission rule.";

  std::string shelf;
  std::string rule;

  void describe(Fields& fields) {
    ListRules::describe(fields);
    fields.required("where", shelf, "`user`, `project` or `session`.");
    fields.required("rule", rule, "As the list shows it.");
  }
};

struct RemoveRule : AddRule {
  static constexpr std::string_view method = "rule/remove";
  static constexpr std::string_view doc = "Removes a permission rule.";
};

struct ReadPreset {
  static constexpr std::string_view method = "preset/read";
  static constexpr std::string_view doc = "A preset's rows.";
  using Reply = PresetSource;

  std::string id;

  void describe(Fields& fields) { fields.required("preset", id); }
};

struct SavePreset : ReadPreset {
  static constexpr std::string_view method = "preset/save";
  static constexpr std::string_view doc =
      "Writes one of the user's presets. If this process has used it, the change counts from the next start.";
  using Reply = Nothing;

  std::string rows;

  void describe(Fields& fields) {
    ReadPreset::describe(fields);
    fields.required("rows", rows, "As YAML.");
  }
};

template <class Method>
Task<Shelves> manage(Permissions& permissions, Method params, ApiClient& client) {
  const std::string cwd = co_await client.host().workspace(params.cwd);
  const Lease lease = co_await client.host().find(params.session_id);
  const Agent* agent = lease.session ? &lease->agent() : nullptr;
  if constexpr (std::is_same_v<Method, AddRule>)
    co_await permissions.manage(fmt::format("add {} {}", params.shelf, params.rule), cwd, agent);
  if constexpr (std::is_same_v<Method, RemoveRule>) {
    // By its text, since the numbers may have moved since the person saw them.
    const std::vector<std::string> rules = (co_await permissions.list(cwd, agent))[params.shelf];
    const auto found = std::ranges::find(rules, params.rule);
    if (found == rules.end()) co_return fail("INVALID_VALUE", "that rule is no longer there");
    co_await permissions.manage(fmt::format("remove {} {}", params.shelf, found - rules.begin() + 1), cwd, agent);
  }
  co_return {co_await permissions.list(cwd, agent)};
}

Result<> add_rule_methods(Context& ctx, Api& api, Permissions& permissions) {
  DSH_TRY(api.add<ListRules>(ctx, std::bind_front(manage<ListRules>, std::ref(permissions))));
  DSH_TRY(api.add<AddRule>(ctx, std::bind_front(manage<AddRule>, std::ref(permissions))));
  DSH_TRY(api.add<RemoveRule>(ctx, std::bind_front(manage<RemoveRule>, std::ref(permissions))));
  return {};
}

Result<> add_preset_methods(Context& ctx, Api& api, AgentPresets& presets) {
  DSH_TRY(api.add<ReadPreset>(ctx, [&](ReadPreset params, ApiClient& /*client*/) -> Task<PresetSource> {
    co_return co_await presets.read(params.id);
  }));
  DSH_TRY(api.add<SavePreset>(ctx, [&](SavePreset params, ApiClient& /*client*/) -> Task<Nothing> {
    co_await presets.save(params.id, params.rows);
    co_return {};
  }));
  return {};
}

}  // namespace

Plugin api_rules_plugin() { return define_plugin<add_rule_methods>({.optional = true}); }
Plugin api_presets_plugin() { return define_plugin<add_preset_methods>({.optional = true}); }

}  // namespace dsh
