#include "kernel/loader.h"

#include <algorithm>

#include "base/text.h"
#include "kernel/profile.h"

namespace dsh {
namespace {

void drop_unused_keys(const Context& ctx, const Row& row, Document& config) {
  const auto& by_plugin = unused_upstream().keys;
  const auto unused = by_plugin.find(short_name(row.name));
  if (unused == by_plugin.end() || !config.value.is_object()) return;
  for (const std::string& key : unused->second) {
    if (config.value.get_object().erase(key) == 0) continue;
    ctx.notice(fmt::format("{}: upstream's key \"{}\" has no counterpart here, and is ignored",
                           config.origins.find(key), key));
  }
}

Failed no_such_plugin(const Row& row, std::span<const CatalogEntry> catalog) {
  std::vector<std::string_view> names(catalog.size());
  std::ranges::transform(catalog, names.begin(), &CatalogEntry::name);
  return fail("INVALID_CONFIG", "{}: name: there is no plugin \"{}\"{}", row.place, row.name,
              text::suggestion(short_name(row.name), names));
}

}  // namespace

Result<> Loader::check(const Row& row) const {
  for (const Row& child : row.children) DSH_TRY(check(child));
  if (row.group || row.disabled) return {};
  const CatalogEntry* entry = find_plugin(row);
  if (entry) DSH_TRY(entry->define().read_config(row.config));
  return entry || unused_upstream().has_row(short_name(row.name)) ? Result<>() : no_such_plugin(row, catalog_);
}

const CatalogEntry* Loader::find_plugin(const Row& row) const {
  const auto found = std::ranges::find(catalog_, short_name(row.name), &CatalogEntry::name);
  return found == catalog_.end() ? nullptr : &*found;
}

void Loader::mount_rows(Context& ctx, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    if (row.disabled) continue;
    Mount mount{.label = row.id,
                .config = row.config,
                .inject = row.inject,
                .isolate = row.isolate,
                .shared_scope = row.preset};
    Plugin plugin;
    if (row.group) {
      plugin.apply = [this, &row](Context& group, const AnyValue&, std::span<void* const>) -> Task<> {
        co_return mount_rows(group, row.children);
      };
    } else if (const CatalogEntry* entry = find_plugin(row)) {
      plugin = entry->define();
      // The list is only read when there is a mistake to explain, which keeps it off the start-up path.
      if (!plugin.read_config(mount.config)) drop_unused_keys(ctx, row, mount.config);
    } else {
      if (unused_upstream().has_row(short_name(row.name))) {
        ctx.notice(
            fmt::format("{}: upstream's plugin \"{}\" has no counterpart here, and is ignored", row.place, row.name));
      }
      continue;
    }
    const bool optional = plugin.optional;
    mounted_[&row] = {ctx.mount(std::move(plugin), std::move(mount)), optional};
  }
}

Task<> Loader::settle() const {
  const auto is_loading = [](const auto& entry) { return entry.second.fiber->state() == FiberState::loading; };
  for (auto busy = std::ranges::find_if(mounted_, is_loading); busy != mounted_.end();
       busy = std::ranges::find_if(mounted_, is_loading)) {
    co_await busy->second.fiber->settle();
  }
}

std::vector<std::pair<const Row*, const Fiber*>> Loader::fibers() const {
  std::vector<std::pair<const Row*, const Fiber*>> all;
  all.reserve(mounted_.size());
  for (const auto& [row, mounted] : mounted_) all.emplace_back(row, mounted.fiber.get());
  return all;
}

RowStatus Loader::status_of(const Row& row, bool optional) const {
  using enum RowStatus::Kind;
  if (row.disabled) return {row.id, off, "", "disabled by " + row.layers.back()};
  const auto mounted = mounted_.find(&row);
  if (mounted == mounted_.end()) {
    if (unused_upstream().has_row(short_name(row.name)))
      return {row.id, off, "", "upstream's plugin has no counterpart here"};
    return {row.id, fatal, "INVALID_CONFIG", no_such_plugin(row, catalog_).error().message};
  }
  const Fiber& fiber = *mounted->second.fiber;
  if (fiber.state() == FiberState::active) return {row.id, active, "", ""};
  const bool tolerated = row.optional.value_or(optional || mounted->second.optional) && !fiber.config_refused();
  const auto kind = tolerated ? degraded : fatal;
  if (const auto& error = fiber.error()) return {row.id, kind, error->code, error->message};
  const std::vector<std::string> missing = fiber.missing_services();
  if (missing.empty()) return {row.id, kind, "PLUGIN_INACTIVE", std::string(name_of(fiber.state()))};
  return {row.id, kind, "MISSING_SERVICE",
          "waits for a service that no active plugin provides: " + text::join(missing, ", ")};
}

void Loader::report_rows(const std::vector<Row>& rows, const RowStatus* group, bool optional,
                         std::vector<RowStatus>& out) const {
  for (const Row& row : rows) {
    const bool group_inactive = group && group->kind != RowStatus::Kind::active;
    const RowStatus status = group_inactive ? RowStatus{row.id, RowStatus::Kind::off, "",
                                                        fmt::format("its group {} is not active", group->id)}
                                            : status_of(row, optional);
    out.push_back(status);
    report_rows(row.children, &status, row.optional.value_or(optional), out);
  }
}

std::vector<RowStatus> Loader::report() const {
  std::vector<RowStatus> statuses;
  report_rows(composition_.rows(), nullptr, false, statuses);
  return statuses;
}

}  // namespace dsh
