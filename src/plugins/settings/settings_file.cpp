// Settings from settings.yaml, read again whenever the file has changed.
#include "base/os/file.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

struct Config {
  std::string path = "settings.yaml";

  void describe(Fields& fields) { fields.optional("path", path, "Relative to the home."); }
};

constexpr auto sections = std::to_array<std::string_view>(
    {"agent-default-model", "agent-loop", "agent-presets", "llm-deepseek", "llm-pi-ai", "memory", "network",
     "permission", "prices", "shell", "web", "web-search-deepseek"});

// A misspelt section is a mistake. Any other may be upstream's, in a file that the user has carried over.
Result<> check_sections(const Context& ctx, const Document& document) {
  for (const auto& [name, section] : DSH_TRY(document.read<StringMap<Json>>())) {
    if (std::ranges::count(sections, name) > 0) continue;
    if (const std::string hint = text::suggestion(name, sections); !hint.empty())
      return document.error({name, "unknown section" + hint});
    ctx.notice(fmt::format("{}: the section \"{}\" has no effect; a row of that name takes its config from a patch",
                           document.origins.find(name), name));
  }
  return {};
}

class SettingsFile : public Settings {
 public:
  SettingsFile(Context& ctx, std::string path) : ctx_(ctx), path_(std::move(path)) {}

  std::shared_ptr<const Document> current() override {
    if (const Result<> loaded = load_if_changed(); !loaded)
      ctx_.notice(loaded.error().message + "; the earlier settings stay");
    return document_;
  }

  std::string file() const override { return path_; }

  Result<> load_if_changed() {
    const Result<os::FileStatus> status = os::status(path_);
    const std::string version = status ? status->version : "";
    if (std::exchange(version_, version) == version) return {};
    Document document = DSH_TRY(read_yaml_file(path_));
    DSH_TRY(check_sections(ctx_, document));
    document_ = std::make_shared<Document>(std::move(document));
    emit(ctx_.scope(), SettingsUpdated());
    return {};
  }

 private:
  Context& ctx_;
  std::string path_;
  std::string version_;
  std::shared_ptr<const Document> document_ = std::make_shared<Document>();
};

Result<> apply(Context& ctx, const Config& config, Launch& launch) {
  return ctx.provide<Settings, SettingsFile>(ctx, os::join_path(launch.home, config.path)).load_if_changed();
}

}  // namespace

Plugin settings_file_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
