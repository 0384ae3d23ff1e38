// The tree of plugins as it runs, and changes to their config.
#include "base/text.h"
#include "base/yaml_edit.h"
#include "kernel/launch.h"
#include "kernel/loader.h"
#include "plugins/api/api.h"
#include "plugins/interactive/config_files.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

constexpr size_t max_key_depth = 16;
constexpr auto states = std::to_array<std::string_view>({"active", "off", "degraded", "failed"});

struct ListedRow {
  std::string id;
  std::string name;
  std::string parent;
  std::string state;
  std::string reason;
  bool can_switch = false;
  bool is_disabled = false;
  std::string file;
  bool applies_at_once = false;
  Json schema;
  Json config;
  Json own;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("name", name, "Empty for a group.");
    fields.sparse("parent", parent);
    fields.required("state", state, "`active`, `off`, `degraded` or `failed`.");
    fields.sparse("reason", reason, "Why it is not active.");
    fields.required("switchable", can_switch, "The rest can do without it.");
    fields.required("disabled", is_disabled, "As it will be at the next start.");
    fields.required("file", file, "Where a change of its config is kept.");
    fields.required("live", applies_at_once, "Such a change needs no restart.");
    fields.required("schema", schema, "A JSON Schema of its config.");
    fields.required("config", config, "As it was at the start. Values that may be secret are masked.");
    fields.required("own", own, "What that file lays over it.");
  }
};

struct ListRows : Nothing {
  static constexpr std::string_view method = "plugin/list";
  static constexpr std::string_view doc = "Every row of the profile, each after its group.";

  struct Reply {
    std::vector<ListedRow> rows;

    void describe(Fields& fields) { fields.required("plugins", rows); }
  };
};

struct Configure {
  static constexpr std::string_view method = "plugin/configure";
  static constexpr std::string_view doc = "Checks and stores one key of a row's config.";
  using Reply = Nothing;

  std::string id;
  std::vector<std::string> path;
  Json value;

  void describe(Fields& fields) {
    fields.required("row", id);
    fields.required("path", path, "The key, after those of the maps around it.");
    fields.optional("value", value, "Without one, an earlier change is taken back.");
  }
};

struct Switch {
  static constexpr std::string_view method = "plugin/switch";
  static constexpr std::string_view doc = "Turns an optional row on or off, from the next start.";
  using Reply = Nothing;

  std::string id;
  bool disabled = false;

  void describe(Fields& fields) {
    fields.required("row", id);
    fields.required("disabled", disabled);
  }
};

constexpr std::string_view mask = "••••••";

// Config names its keys and does not hold them, but a header, an argument or an address can hold one all the same.
Json masked(Json value, bool is_secret = false) {
  if (value.is_object()) {
    for (auto& entry : value.get_object()) {
      const std::string_view key = entry.key();
      entry.value() =
          masked(entry.value(), is_secret || key == "headers" || key == "env" || key == "options" || key == "args");
    }
  } else if (value.is_array()) {
    for (Json& item : value.get_array()) item = masked(item, is_secret);
  } else if (const std::string_view text = string_of(value);
             value.is_string() &&
             (is_secret || (text.contains("://") && text.find_first_of("@?") != std::string_view::npos))) {
    return Json(mask);
  }
  return value;
}

class PluginTree {
 public:
  PluginTree(const Loader& loader, Settings& settings, const Launch& launch)
      : loader_(loader),
        settings_(settings),
        patch_(fmt::format("{}/profiles/{}/cordis.patch.yml", launch.home, launch.profile)) {}

  Task<ListRows::Reply> list(ListRows /*params*/, ApiClient& /*client*/) {
    ListRows::Reply reply;
    add_rows(loader_.composition().rows(), "", loader_.report(), co_await saved_patch_entries(patch_), reply.rows);
    co_return reply;
  }

  Task<Nothing> configure(Configure params, ApiClient& /*client*/) {
    Row row = *co_await row_named(params.id);
    if (params.path.empty() || params.path.size() > max_key_depth)
      co_return fail("INVALID_VALUE", "path: give from 1 to {} keys", max_key_depth);
    if (to_json_text(params.value).contains(mask))
      co_return fail("INVALID_VALUE", "the value still has a masked part; write that out, or leave it");
    const auto check = [&](const Document& own) {
      row.disabled = false;
      if (!own.value.is_null()) merge_json(row.config.value, own.value);
      row.config.origins = {};
      row.config.origins.set("", row.id);
      return loader_.check(row);
    };
    if (const std::string section = section_of(row); !section.empty()) {
      params.path.insert(params.path.begin(), section);
      co_await change_setting(settings_.file(), params.path, params.value,
                              [&](const Document& edited) { return check(edited.at(section)); });
      settings_.current();  // Tells those who wait for a change.
    } else {
      params.path.insert(params.path.begin(), "merge");
      const Json entry = co_await patched(row, params.path, params.value);
      co_await check({member(entry, "merge")});
      co_await save_patch_entry(patch_, row.id, entry);
    }
    co_return {};
  }

  Task<Nothing> turn(Switch params, ApiClient& /*client*/) {
    const Row& row = *co_await row_named(params.id);
    if (!can_switch(row)) co_return fail("INVALID_VALUE", "others may need the row {}; change it in a patch", row.id);
    const std::array<std::string, 1> path{"disabled"};
    co_await save_patch_entry(patch_, row.id, co_await patched(row, path, params.disabled));
    co_return {};
  }

 private:
  Result<const Row*> row_named(const std::string& id) const {
    const Row* row = loader_.composition().find(id);
    if (row && !row->group && loader_.find_plugin(*row)) return row;
    return fail("INVALID_VALUE", "no plugin has the row \"{}\"", text::one_line(id, 100));
  }

  // Whatever offers a service may be all that keeps the app running.
  bool can_switch(const Row& row) const {
    const CatalogEntry* entry = row.group ? nullptr : loader_.find_plugin(row);
    if (!entry || !row.optional.value_or(entry->define().optional) || short_name(row.name).starts_with("api-"))
      return false;
    return std::ranges::none_of(loader_.fibers(), [&](const auto& mounted) {
      return mounted.first == &row && !mounted.second->offered_services().empty();
    });
  }

  std::string section_of(const Row& row) const {
    const auto found = settings_.section_of_row.find(row.id);
    return std::string(found == settings_.section_of_row.end() ? "" : found->second);
  }

  Result<Json> patched(const Row& row, std::span<const std::string> path, const Json& value) const {
    Json entry = DSH_TRY(saved_patch_entries(patch_))[row.id];
    set_at_path(entry, path, value);
    return entry;
  }

  // `report` has the rows in this same order.
  void add_rows(const std::vector<Row>& rows, const std::string& parent, const std::vector<RowStatus>& report,
                const StringMap<Json>& saved, std::vector<ListedRow>& out) {
    for (const Row& row : rows) {
      const RowStatus& status = report.at(out.size());
      const CatalogEntry* entry = row.group ? nullptr : loader_.find_plugin(row);
      const std::string section = section_of(row);
      const Json change = saved.contains(row.id) ? saved.at(row.id) : nullptr;
      const Json& disabled = member(change, "disabled");
      out.push_back(
          {.id = row.id,
           .name = std::string(row.group ? "" : short_name(row.name)),
           .parent = parent,
           .state = std::string(states.at(static_cast<size_t>(status.kind))),
           .reason = status.reason,
           .can_switch = can_switch(row),
           .is_disabled = disabled.is_bool() ? disabled.get_bool() : row.disabled,
           .file = section.empty() ? patch_ : settings_.file(),
           .applies_at_once = !section.empty(),
           .schema = entry ? entry->define().config_schema() : JsonObject(),
           .config = masked(row.config.value),
           .own = masked(section.empty() ? member(change, "merge") : member(settings_.current()->value, section))});
      add_rows(row.children, row.id, report, saved, out);
    }
  }

  const Loader& loader_;
  Settings& settings_;
  std::string patch_;
};

Result<> apply(Context& ctx, Api& api, Loader& loader, Settings& settings, Launch& launch) {
  auto* tree = &ctx.own<PluginTree>(loader, settings, launch);
  DSH_TRY(api.add<ListRows>(ctx, std::bind_front(&PluginTree::list, tree), {.bulky = true}));
  DSH_TRY(api.add<Configure>(ctx, std::bind_front(&PluginTree::configure, tree)));
  DSH_TRY(api.add<Switch>(ctx, std::bind_front(&PluginTree::turn, tree)));
  return {};
}

}  // namespace

Plugin api_plugins_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
