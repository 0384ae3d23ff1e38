// The `settings` seam: the user's own choices, by namespace, laid over a row's config.
#pragma once

#include "kernel/events.h"

namespace dsh {

class Settings {
 public:
  static constexpr std::string_view key = "settings";
  virtual ~Settings() = default;

  // A map from namespace to section. The same pointer comes back until the settings change.
  virtual std::shared_ptr<const Document> current() = 0;
  // The YAML file that holds them.
  virtual std::string file() const = 0;

  // By section: whether each plugin that has bound it would accept a given value.
  std::multimap<std::string_view, std::function<Checked(const Json&)>> readers;
  StringMap<std::string_view> section_of_row;
};

// The settings were found to have changed, which is noticed when somebody next asks for them.
struct SettingsUpdated : Nothing {
  static constexpr std::string_view name = "settings/updated";
  using Mode = Emit;
};

// A plugin's config with its settings section merged in. It follows edits, and keeps the last good value.
template <Described T>
class Setting {
 public:
  static Result<Setting> bind(Context& ctx, Settings& settings, std::string_view section) {
    Setting setting(ctx, settings, section);
    DSH_TRY(setting.refresh());
    const auto reader = settings.readers.emplace(section, [row = ctx.raw_config().value](const Json& value) {
      Json merged = row;
      merge_json(merged, value);
      T target{};
      return CodecFor<T>::read(merged, target, UnknownKeys::refuse);
    });
    settings.section_of_row[ctx.label()] = section;
    ctx.defer([&settings, reader, label = ctx.label()] {
      settings.readers.erase(reader);
      settings.section_of_row.erase(label);
    });
    return setting;
  }

  std::shared_ptr<const T> get() {
    if (const Result<> refreshed = refresh(); !refreshed)
      ctx_->notice(refreshed.error().message + "; the earlier settings stay");
    return value_;
  }

 private:
  Setting(Context& ctx, Settings& settings, std::string_view section)
      : ctx_(&ctx), settings_(&settings), section_(section) {}

  Result<> refresh() {
    auto latest = settings_->current();
    if (latest == seen_) return {};
    seen_ = std::move(latest);
    Document merged = ctx_->raw_config();
    if (const Document section = seen_->at(section_); !section.value.is_null()) {
      merge_json(merged.value, section.value);
      merged.origins.graft("", section.origins);
    }
    value_ = std::make_shared<T>(DSH_TRY(merged.read<T>()));
    return {};
  }

  Context* ctx_;
  Settings* settings_;
  std::string_view section_;
  std::shared_ptr<const Document> seen_;
  std::shared_ptr<const T> value_;
};

}  // namespace dsh
