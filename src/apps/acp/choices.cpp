#include "apps/acp/choices.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/plan/plan.h"

namespace dsh::acp {
namespace {

constexpr std::string_view plan_mode = "plan";
constexpr std::string_view default_effort = "default";

struct Mode {
  std::string_view id;
  std::string_view name;
  std::string_view description;
};

constexpr auto all_modes = std::to_array<Mode>({
    {"read-only", "Read only", "Reads and runs commands. Asks before it writes anything."},
    {"workspace-write", "Workspace", "Changes files in the workspace. Asks before it writes elsewhere."},
    {"danger-full-access", "Full access", "Has no sandbox and never asks, until the session is closed."},
    {plan_mode, "Plan", "Writes nothing until you approve a plan."},
});

JsonArray listed_modes(std::string_view id_key) {
  JsonArray listed;
  for (const Mode& mode : all_modes)
    listed.push_back(JsonObject{{id_key, mode.id}, {"name", mode.name}, {"description", mode.description}});
  return listed;
}

JsonObject value_named(std::string_view value, std::string_view name) { return {{"value", value}, {"name", name}}; }

JsonArray listed_models(const KnownModels& known, const std::string& current) {
  JsonArray listed;
  bool has_current = false;
  for (const auto& [route, models] : known) {
    for (const ModelInfo& model : models) {
      const std::string value = fmt::format("{}/{}", route, model.id);
      has_current = has_current || value == current;
      listed.push_back(value_named(value, value));
    }
  }
  if (!has_current) listed.insert(listed.begin(), value_named(current, current));
  return listed;
}

// A session that has an effort keeps one, so the default is offered only until then.
JsonArray listed_efforts(bool has_one) {
  JsonArray listed;
  if (!has_one) listed.push_back(value_named(default_effort, default_effort));
  for (const std::string_view effort : names_of(Effort())) listed.push_back(value_named(effort, effort));
  return listed;
}

JsonObject menu(std::string_view id, std::string_view name, std::string_view category, std::string_view current,
                JsonArray options) {
  return {{"id", id},
          {"name", name},
          {"category", category},
          {"type", "select"},
          {"currentValue", current},
          {"options", std::move(options)}};
}

}  // namespace

Choices Choices::of(const HostedSession& hosted) {
  return {std::string(is_planning(hosted.session()) ? plan_mode : name_of(hosted.permission_mode())),
          hosted.agent().model()};
}

JsonObject Choices::modes() const { return {{"currentModeId", mode}, {"availableModes", listed_modes("id")}}; }

JsonArray Choices::config_options(const KnownModels& known) const {
  const std::string current = fmt::format("{}/{}", model.provider, model.model);
  const std::optional<Effort> effort = model.reasoning_effort;
  return {menu("mode", "Mode", "mode", mode, listed_modes("value")),
          menu("model", "Model", "model", current, listed_models(known, current)),
          menu("effort", "Reasoning effort", "thought_level", effort ? name_of(*effort) : default_effort,
               listed_efforts(effort.has_value()))};
}

Result<SessionSettings> with_option(SessionSettings settings, std::string_view option, std::string_view value) {
  if (option == "mode") {
    if (std::ranges::count(all_modes, value, &Mode::id) == 0)
      return fail("INVALID_VALUE", "there is no mode \"{}\"", text::one_line(value, 100));
    settings.plan = value == plan_mode;
    if (value != plan_mode) settings.permission_mode = DSH_TRY(from_json<SandboxMode>(Json(value)));
  } else if (option == "model") {
    // An editor may restore a model before its route has been listed, so any id will do.
    settings.model.provider = text::take_until(value, '/');
    settings.model.model = value;
    if (value.empty() || settings.model.provider.empty()) return fail("INVALID_VALUE", "give a model as ROUTE/ID");
  } else if (option == "effort") {
    if (value != default_effort) settings.model.effort = DSH_TRY(from_json<Effort>(Json(value)));
  } else {
    return fail("INVALID_VALUE", "the options are mode, model and effort");
  }
  return settings;
}

}  // namespace dsh::acp
