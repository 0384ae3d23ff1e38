// Skills from folders: NAME/SKILL.md or NAME.md, with a description in the front matter.
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/context/text_files.h"
#include "plugins/skills/skills.h"

namespace dsh {
namespace {

constexpr size_t max_name_bytes = 64;

struct Config {
  std::string provider_name = "filesystem";
  bool include_default_roots = true;
  std::vector<std::string> custom_folders;
  std::string agents_home;
  std::string bundled_folder;

  void describe(Fields& fields) {
    fields.optional("providerName", provider_name, "Must differ between two rows.");
    fields.optional("includeDefaultRoots", include_default_roots, "The project's folders and the user's.");
    fields.sparse("customSkillDirs", custom_folders, "Further folders, after the project's and before the user's.");
    fields.sparse("agentsHome", agents_home, "Defaults to DSH_AGENTS_HOME, else ~/.agents.");
    fields.sparse("bundledSkillDir", bundled_folder, "Comes last. Defaults to DSH_BUNDLED_SKILL_DIR.");
  }
};

struct FrontMatter {
  std::string name;
  std::string description;
  bool hidden_from_model = false;
  bool for_user = true;

  void describe(Fields& fields) {
    fields.sparse("name", name);
    fields.required("description", description);
    fields.sparse("disable-model-invocation", hidden_from_model);
    fields.optional("user-invocable", for_user);
  }
};

Result<> add_skill(StringMap<Skill>& skills, const std::string& path, std::string_view default_name,
                   std::string_view text) {
  Markdown file = DSH_TRY(parse_markdown(text, path));
  if (file.front_matter.is_null())
    return fail("INVALID_SKILL", "it does not start with front matter that gives a description");
  FrontMatter about = DSH_TRY(from_json<FrontMatter>(file.front_matter));
  if (text::trim(about.description).empty()) return fail("INVALID_SKILL", "its description is empty");
  const std::string name(about.name.empty() ? default_name : about.name);
  if (name.size() > max_name_bytes || text::printable(name) != name || name.find_first_of("/\t\n") != std::string::npos)
    return fail("INVALID_SKILL", "its name must be one line of at most {} bytes, with no slash", max_name_bytes);
  skills.try_emplace(text::replace_all(name, " ", "-"), Skill{.description = std::move(about.description),
                                                              .content = std::move(file.body),
                                                              .folder = os::parent_path(path),
                                                              .for_model = !about.hidden_from_model,
                                                              .for_user = about.for_user});
  return {};
}

struct SkillFolders {
  const Config& config;
  TextFiles& files;
  const Launch& launch;

  // The first that has a name wins.
  std::vector<std::string> roots(const std::string& cwd) const {
    std::vector<std::string> folders;
    if (config.include_default_roots) {
      for (const std::string& project : {cwd, project_root(cwd)}) {
        for (const char* folder : {".dsh/skills", ".agents/skills", ".claude/skills"})
          folders.push_back(os::join_path(project, folder));
        if (project == project_root(cwd)) break;
      }
    }
    for (const std::string& folder : config.custom_folders)
      folders.push_back(os::join_path(cwd, os::expand_home(folder)));
    const auto or_variable = [](const std::string& configured, const char* variable, const char* otherwise) {
      return os::expand_home(configured.empty() ? os::env(variable).value_or(otherwise) : configured);
    };
    if (config.include_default_roots) {
      folders.push_back(launch.skills_folder());
      folders.push_back(or_variable(config.agents_home, "DSH_AGENTS_HOME", "~/.agents") + "/skills");
      folders.push_back(os::expand_home("~/.claude/skills"));
    }
    if (std::string bundled = or_variable(config.bundled_folder, "DSH_BUNDLED_SKILL_DIR", ""); !bundled.empty())
      folders.push_back(std::move(bundled));
    return folders;
  }

  Task<StringMap<Skill>> list(const Agent& agent, Stop stop) const {
    StringMap<Skill> skills;
    for (const std::string& root : roots(agent.session().header().cwd)) {
      for (const std::string& entry : os::list_directory(root)) {
        if (entry.starts_with('.') || entry == "README.md") continue;
        const bool is_flat = entry.ends_with(".md");
        const std::string path = os::join_path(root, is_flat ? entry : entry + "/SKILL.md");
        const auto text = co_await files.read(agent, path, stop);
        if (!text) continue;
        const Result<> added = add_skill(skills, path, is_flat ? entry.substr(0, entry.rfind('.')) : entry, *text);
        if (!added) files.skip(path, added.error().message);
      }
    }
    co_return skills;
  }
};

Result<> apply(Context& ctx, const Config& config, Skills& skills, TextFiles& files, Launch& launch) {
  DSH_TRY(skills.add_provider(ctx, config.provider_name,
                              std::bind_front(&SkillFolders::list, SkillFolders{config, files, launch})));
  return {};
}

}  // namespace

Plugin skill_filesystem_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
