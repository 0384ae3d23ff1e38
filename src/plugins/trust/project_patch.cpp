#include "plugins/trust/project_patch.h"

#include <set>

#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr const char* part_name = "patch";
constexpr const char* plugins_path = ".dsh/plugins";
constexpr std::string_view process_plugin = "process-plugin";
constexpr size_t max_bytes = 16 << 20;

// What is open is listed, so that a new plugin is closed to projects until someone has thought about it. None may act
// outside the sandbox, as `tmux-context` does.
constexpr auto open_plugins = std::to_array<std::string_view>(
    {"compaction-tool-result-pruner", "persona", "schedule", "system-prompt", "time-context", "tool-ask-user",
     "tool-bash", "tool-bash-persistent", "tool-fs", "tool-fs-search", "tool-goal", "tool-jobs", "tool-skill",
     "tool-str-replace-editor", "tool-terminal", "tool-todo", "tool-web"});

struct Gatherer {
  const std::string& folder;
  ProjectPart part{part_name};
  size_t bytes_left = max_bytes;
  int entries_left = 1000;

  Result<> gather(const std::string& relative) {
    const std::string path = os::join_path(folder, relative);
    if (--entries_left < 0) return fail("TOO_LARGE", "{}/{} has too many files", folder, plugins_path);
    // A link could bring a secret into the copy, which commands can read.
    if (DSH_TRY(os::real_path(path)) != path) return fail("INVALID_CONFIG", "{} is reached through a link", path);
    if (DSH_TRY(os::status(path)).kind == os::FileKind::directory) {
      for (const std::string& name : os::list_directory(path)) DSH_TRY(gather(os::join_path(relative, name)));
      return {};
    }
    const os::File file = DSH_TRY(os::File::open_to_read(path));
    const auto size = static_cast<size_t>(DSH_TRY(file.status()).size);
    if (size > bytes_left) return fail("TOO_LARGE", "{} takes the project's patch and plugins past 16 MiB", path);
    bytes_left -= size;
    part.content[relative] = DSH_TRY(file.read(0, size));
    return {};
  }
};

Failed refuse(const Document& source, std::string key, std::string_view why) {
  return source.error({std::move(key), fmt::format("{}. Endpoints, keys, modes and guards never come from a project; "
                                                   "put this in cordis.patch.yml in dsh's home",
                                                   why)});
}

Result<> allow_only(const Document& source, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : DSH_TRY(source.read<StringMap<Json>>())) {
    if (std::ranges::count(keys, key) == 0) return refuse(source, key, "a project cannot set this");
  }
  return {};
}

Result<> require_open(const Document& source, std::string_view plugin) {
  if (std::ranges::count(open_plugins, short_name(plugin)) > 0) return {};
  std::string key = member(source.value, "disabled").is_null() ? "" : "disabled";
  for (const std::string_view holder : {"config", "merge"}) {
    if (const Json& config = member(source.value, holder); config.is_object() && !config.get_object().empty())
      key = fmt::format("{}.{}", holder, std::string_view(config.get_object().begin()->key()));
  }
  return refuse(source, key, fmt::format("a project cannot add or change {}", plugin));
}

struct Checker {
  const std::string& folder;
  const Composition& onto;
  std::set<std::string> own_ids;

  Result<> check_process(const Document& config) const {
    DSH_TRY(allow_only(config, {"command", "args", "timeoutMs", "options"}));
    if (string_of(member(config.value, "command")).empty()) return config.error({"command", "is required"});
    if (const Document args = config.at("args"); !args.value.is_null()) DSH_TRY(args.read<std::vector<std::string>>());
    for (const char* key : {"command", "args"}) {
      if (to_json_text(member(config.value, key)).contains(folder + '/'))
        return config.error(
            {key, fmt::format("trust covers only {}; put the file there, and give a relative path", plugins_path)});
    }
    return {};
  }

  Result<> check_new_row(const Document& row) {
    DSH_TRY(allow_only(row, {"id", "name", "config", "disabled", "optional", "preset"}));
    const std::string id(string_of(member(row.value, "id")));
    if (id.empty() || onto.find(id) || !own_ids.insert(id).second)
      return row.error({"id", "a project's row needs an id that no other row has"});
    const std::string_view plugin = string_of(member(row.value, "name"));
    return short_name(plugin) == process_plugin ? check_process(row.at("config")) : require_open(row, plugin);
  }

  Result<> check_entry(const Document& entry) {
    if (const Document rows = entry.at("insert"); !rows.value.is_null()) {
      DSH_TRY(allow_only(entry, {"id", "insert"}));
      for (size_t index = 0; index < array_of(rows.value).size(); ++index) DSH_TRY(check_new_row(rows.at(index)));
      return {};
    }
    DSH_TRY(allow_only(entry, {"id", "name", "config", "merge", "disabled"}));
    const std::string id(string_of(member(entry.value, "id")));
    if (own_ids.contains(id)) return entry.error({"id", "change this row where the patch inserts it"});
    const Row* row = onto.find(id);
    return row ? require_open(entry, row->group ? "a group" : row->name) : Result<>();
  }
};

// Confined processes can read the spill folder, and cannot write it.
Result<std::string> publish_copy(const ProjectPart& part, const Launch& launch) {
  std::string copy = fmt::format("{}/trusted-{}", launch.spill_folder(), part.digest());
  for (const auto& [relative, bytes] : part.content) {
    const std::string path = os::join_path(copy, relative);
    if (os::read_file(path, max_bytes) != bytes) DSH_TRY(os::publish_private_file(path, bytes));
    if (bytes.starts_with("#!") || bytes.starts_with("\177ELF")) DSH_TRY(os::make_private_program(path));
  }
  return copy;
}

// A plugin starts in a copy of what was hashed, so no relative path or import finds a file of the project's.
Result<> move_plugins_to_copy(Json& patch, const ProjectPart& part, const Launch& launch) {
  std::string copy;
  for (Json& entry : patch.get_array()) {
    if (!member(entry, "insert").is_array()) continue;
    for (Json& row : entry.at("insert").get_array()) {
      if (short_name(string_of(member(row, "name"))) != process_plugin) continue;
      if (copy.empty()) copy = DSH_TRY(publish_copy(part, launch));
      Json& config = row.at("config");
      JsonArray args = array_of(member(config, "args"));
      const JsonArray front{"-C", copy, "DSH_PROJECT_DIR=" + launch.cwd, member(config, "command")};
      args.insert(args.begin(), front.begin(), front.end());
      config.get_object()["command"] = "/usr/bin/env";
      config.get_object()["args"] = std::move(args);
    }
  }
  return {};
}

}  // namespace

bool has_project_patch(const std::string& folder, const std::string& home) {
  // ~/.dsh is DeepSeek Harness's home, and no project's.
  return os::is_listed(os::join_path(folder, project_patch_path)) && os::join_path(folder, ".dsh") != home &&
         folder != os::real_path(os::user_home());
}

Result<ProjectPart> read_project_patch(const std::string& folder) {
  Gatherer gatherer{folder};
  DSH_TRY(gatherer.gather(project_patch_path));
  if (!gatherer.part.content.contains(project_patch_path))
    return fail("INVALID_CONFIG", "{}/{} is not a file", folder, project_patch_path);
  if (os::is_listed(os::join_path(folder, plugins_path))) DSH_TRY(gatherer.gather(plugins_path));
  return std::move(gatherer.part);
}

Result<Document> check_project_patch(const ProjectPart& part, const std::string& folder, const Composition& onto) {
  Document patch = DSH_TRY(parse_yaml(part.content.at(project_patch_path), os::join_path(folder, project_patch_path)));
  if (patch.value.is_null()) patch.value = JsonArray();
  if (!patch.value.is_array()) return patch.error({"", "expected a list"});
  Checker checker{folder, onto};
  for (size_t index = 0; index < array_of(patch.value).size(); ++index) DSH_TRY(checker.check_entry(patch.at(index)));
  return patch;
}

Result<> apply_project_patch(Composition& composition, const Launch& launch,
                             const std::function<void(std::string)>& notice) {
  if (!has_project_patch(launch.cwd, launch.home)) return {};
  const std::string path = os::join_path(launch.cwd, project_patch_path);
  const auto pass_over = [&](std::string_view why) -> Result<> {
    notice(fmt::format("{} is not used, because {}. To review it, run `dsh trust`", path, why));
    return {};
  };
  const ProjectTrust trust(launch.home);
  if (!trust.knows(launch.cwd, part_name)) return pass_over("you have not trusted it");
  const Result<ProjectPart> part = read_project_patch(launch.cwd);
  if (!part || !trust.trusts(launch.cwd, *part))
    return pass_over("it or one of its plugins has changed since you trusted it");

  Document patch = DSH_TRY(check_project_patch(*part, launch.cwd, composition));
  DSH_TRY(move_plugins_to_copy(patch.value, *part, launch));
  return composition.apply(patch, path, launch.cwd,
                           [&](const std::string& /*id*/, std::string message) { notice(std::move(message)); });
}

}  // namespace dsh
