#include "plugins/presets/presets.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/loader.h"
#include "plugins/session/event.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

constexpr std::string_view shipped_root = "config/presets/";
constexpr const char* own_root = ".agent-presets";
constexpr size_t max_rows_bytes = 4 << 20;
constexpr std::string_view rows_file = "agent.cordis.yml";
constexpr std::string_view about_file = "preset.yml";

struct Root {
  std::string path;
  std::string trust;

  void describe(Fields& fields) {
    fields.required("path", path, "A folder of presets, absolute or relative to the home.");
    fields.sparse("trust", trust, "Has no effect.");
  }
};

struct Config {
  std::string default_id{SessionHeader::standard_preset};
  std::vector<Root> roots;
  bool include_user_root = true;

  void describe(Fields& fields) {
    fields.optional("default", default_id, "The preset of a new session.");
    fields.sparse("roots", roots, "Further places to look.");
    fields.optional("includeUserRoot", include_user_root, "Look in .agent-presets in the home.");
  }
};

bool is_preset_id(std::string_view id) {
  return !id.empty() && id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

// `folder` is empty for a shipped preset.
Result<Document> read_part(const std::string& id, const std::string& folder, std::string_view file) {
  if (!folder.empty()) return read_yaml_file(os::join_path(folder, file));
  const std::string path = fmt::format("{}{}/{}", shipped_root, id, file);
  return parse_yaml(embedded_file(path).value_or(""), path);
}

Result<PresetInfo> read_about(const std::string& id, const std::string& folder) {
  return DSH_TRY(read_part(id, folder, about_file)).read<PresetInfo>();
}

class Presets : public AgentPresets {
 public:
  Presets(Context& ctx, Setting<Config> config, const Loader& loader, const Launch& launch)
      : ctx_(ctx), config_(std::move(config)), loader_(loader), launch_(launch) {}

  std::string default_id() override { return config_.get()->default_id; }

  std::vector<PresetInfo> list() override {
    std::vector<PresetInfo> presets;
    for (const auto& [id, folder] : find_all()) {
      const Result<PresetInfo> about = read_about(id, folder);
      if (!about) ctx_.notice(about.error().message);
      presets.emplace_back(about.value_or(PresetInfo())).id = id;
    }
    std::ranges::sort(presets, {}, [](const PresetInfo& preset) { return std::tie(preset.order, preset.id); });
    return presets;
  }

  Task<> load(std::string id) override {
    if (id == SessionHeader::standard_preset) co_return;  // Its rows are in the profile, where patches reach them.
    const bool is_new = !mounted_.contains(id);
    if (is_new) mounted_[id] = co_await mount(id);
    const Mounted mounted = mounted_[id];
    co_await mounted.loader->settle();
    for (const RowStatus& row : mounted.loader->report()) {
      if (row.kind == RowStatus::Kind::degraded && is_new)
        ctx_.notice(fmt::format("the preset {} goes on without its optional row {}: {}", id, row.id, row.reason));
      if (row.kind != RowStatus::Kind::fatal) continue;
      mounted_.erase(id);  // So that a mended file is read again.
      co_await mounted.fiber->dispose();
      co_await fail(row.code, "{} (row {} of the preset {})", row.reason, row.id, id);
    }
  }

  Result<PresetSource> read(const std::string& id) override {
    const std::string folder = DSH_TRY(folder_of(id));
    if (!folder.empty())
      return PresetSource{DSH_TRY(os::read_file(os::join_path(folder, rows_file), max_rows_bytes)),
                          folder == own_folder(id)};
    if (const auto text = embedded_file(fmt::format("{}{}/{}", shipped_root, id, rows_file)))
      return PresetSource{std::string(*text)};
    PresetSource source;
    for (const Row& group : loader_.composition().rows()) {
      if (group.preset != id) continue;
      for (const Row& row : group.children) {
        const std::string config = row.config.value.is_null() ? "" : ", config: " + to_json_text(row.config.value);
        if (!row.disabled) source.rows += fmt::format("- {{ name: {}{} }}\n", short_name(row.name), config);
      }
    }
    return source;
  }

  Result<> save(const std::string& id, const std::string& rows) override {
    const std::string folder = own_folder(id);
    if (!is_preset_id(id)) return fail("INVALID_VALUE", "a preset's id has only lower-case letters, digits and dashes");
    if (!config_.get()->include_user_root || folder_of(id).value_or(folder) != folder)
      return fail("INVALID_VALUE", "the preset {} cannot be written here; choose another id", id);
    Composition checked;
    DSH_TRY(checked.insert(DSH_TRY(parse_yaml(rows, rows_file)), "preset " + id, folder));
    for (const Row& row : checked.rows()) DSH_TRY(loader_.check(row));
    DSH_TRY(os::make_private_directories(folder));
    DSH_TRY(os::save_file(os::join_path(folder, rows_file), rows, [](const auto& /*now*/) { return Result<>(); }));
    return {};
  }

 private:
  struct Mounted {
    std::shared_ptr<Loader> loader;
    std::shared_ptr<Fiber> fiber;
  };

  // From id to folder. A shipped preset cannot be shadowed.
  StringMap<std::string> find_all() {
    StringMap<std::string> found;
    for (EmbeddedFile file : embedded_folder(shipped_root)) found.emplace(text::take_until(file.path, '/'), "");
    const auto config = config_.get();
    std::vector<Root> roots = config->roots;
    if (config->include_user_root) roots.push_back({own_root});
    for (const Root& root : roots) {
      const std::string path = os::join_path(launch_.home, os::expand_home(root.path));
      for (const std::string& id : os::list_directory(path)) {
        const std::string folder = os::join_path(path, id);
        if (is_preset_id(id) && os::status(os::join_path(folder, rows_file))) found.emplace(id, folder);
      }
    }
    return found;
  }

  std::string own_folder(const std::string& id) const { return fmt::format("{}/{}/{}", launch_.home, own_root, id); }

  Result<std::string> folder_of(const std::string& id) {
    const StringMap<std::string> all = find_all();
    const auto found = all.find(id);
    if (found == all.end()) {
      std::vector<std::string> known;
      for (const PresetInfo& preset : list()) known.push_back(preset.id);
      return fail("UNKNOWN_PRESET",
                  "there is no preset \"{}\"; the presets are {}. Your own is {}/.agent-presets/ID/{}",
                  text::one_line(id, 60), text::join(known, ", "), launch_.home, rows_file);
    }
    return found->second;
  }

  Result<Mounted> mount(const std::string& id) {
    const std::string folder = DSH_TRY(folder_of(id));
    Composition rows;
    DSH_TRY(rows.insert(DSH_TRY(read_part(id, folder, rows_file)), "preset " + id, folder));
    auto loader = std::make_shared<Loader>(loader_.catalog(), std::move(rows));
    Plugin plugin;
    plugin.apply = [loader](Context& ctx, const AnyValue&, std::span<void* const>) -> Task<> {
      co_return loader->mount_all(ctx);
    };
    return Mounted{loader, ctx_.mount(std::move(plugin), {.label = "preset " + id, .shared_scope = id})};
  }

  Context& ctx_;
  Setting<Config> config_;
  const Loader& loader_;
  const Launch& launch_;
  StringMap<Mounted> mounted_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings, Loader& loader, Launch& launch) {
  ctx.provide<AgentPresets, Presets>(ctx, DSH_TRY(Setting<Config>::bind(ctx, settings, "agent-presets")), loader,
                                     launch);
  return {};
}

}  // namespace

Plugin agent_presets_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
