#include "plugins/interactive/screens.h"

#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/permissions/permission_presets.h"

namespace dsh {
namespace {

struct Additions {
  std::vector<Card> cards;
  std::vector<Panel> panels;

  void describe(Fields& fields) {
    fields.sparse("cards", cards, "Of two for one tool, the later holds.");
    fields.sparse("panels", panels);
  }
};

struct DescribeScreens : Nothing {
  static constexpr std::string_view method = "screen/describe";
  static constexpr std::string_view doc = "What a front end needs to know before it draws anything.";

  struct Reply : Additions {
    std::string cwd;
    std::string user_home = os::user_home();
    std::vector<std::string> permission_presets;

    void describe(Fields& fields) {
      Additions::describe(fields);
      fields.required("cwd", cwd, "Where dsh was started.");
      fields.required("userHome", user_home);
      fields.required("permissionPresets", permission_presets);
    }
  };
};

Result<> provide(Context& ctx, Api& api, Launch& launch) {
  const auto& screens = ctx.provide<Screens>();
  DSH_TRY(api.add<DescribeScreens>(ctx, [&](DescribeScreens /*params*/, ApiClient& /*client*/) {
    DescribeScreens::Reply reply{.cwd = launch.cwd};
    reply.cards.assign(built_in_cards().begin(), built_in_cards().end());
    for (const auto& [tool, card] : screens.cards.visible(ctx.scope())) reply.cards.push_back(card->value);
    for (const auto& [title, panel] : screens.panels.visible(ctx.scope())) reply.panels.push_back(panel->value);
    if (auto* presets = ctx.find<PermissionPresets>()) reply.permission_presets = presets->names();
    return ready(std::move(reply));
  }));
  return {};
}

Result<> extend(Context& ctx, const Additions& additions, Screens& screens) {
  for (const Card& card : additions.cards) DSH_TRY(screens.cards.add(ctx, card.tool, card));
  for (const Panel& panel : additions.panels) DSH_TRY(screens.panels.add(ctx, panel.title, panel));
  return {};
}

}  // namespace

Plugin screens_plugin() { return define_plugin<provide>({.finds = {PermissionPresets::key}}); }
Plugin screen_extension_plugin() { return define_plugin<extend>({.optional = true}); }

}  // namespace dsh
