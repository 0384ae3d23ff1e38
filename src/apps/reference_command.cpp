// `dsh reference`: boots every built-in plugin, and prints what each one needs, offers and takes as config.
#include "apps/apps.h"
#include "base/command_line.h"
#include "base/os/system.h"
#include "kernel/loader.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct ToolEntry {
  ToolSchema schema;
  Json value;
  bool parallel = false;

  void describe(Fields& fields) {
    schema.describe(fields);
    fields.required("value", value);
    fields.required("parallel", parallel);
  }
};

struct PluginEntry {
  std::vector<std::string> rows;  // Those of the profile that mount it.
  Json config;
  std::vector<std::string> injects;
  std::vector<std::string> finds;
  std::vector<std::string> provides;
  std::vector<ToolEntry> tools;
  std::string inactive;  // Why it did not boot.

  void describe(Fields& fields) {
    fields.required("rows", rows);
    fields.required("config", config);
    fields.required("injects", injects);
    fields.required("finds", finds);
    fields.required("provides", provides);
    fields.required("tools", tools);
    fields.sparse("inactive", inactive);
  }
};

void add_facts(PluginEntry& entry, const Fiber& fiber, const Tools& tools) {
  entry.provides = fiber.offered_services();
  if (fiber.state() != FiberState::active) {
    entry.inactive = fiber.error() ? fiber.error()->code : "MISSING_SERVICE";
    return;
  }
  for (const auto& [name, tool] : tools.visible(fiber.context().scope())) {
    if (tool->owner != &fiber.context()) continue;
    entry.tools.push_back(
        {tool->value.schema, tool->value.value_schema(), tool->value.concurrency == Concurrency::parallel});
  }
}

Task<int> run(Context& ctx, const Loader& loader, const Tools& tools, std::vector<std::string> args, Stop /*stop*/) {
  const CommandLine line(
      "Usage: dsh reference\n\nPrints each built-in plugin's config schema, services and tools, as JSON.");
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;
  if (!words->empty()) co_return fail("USAGE", "dsh reference takes no arguments");

  StringMap<PluginEntry> entries;
  StringMap<const Fiber*> fibers;
  for (const auto& [row, fiber] : loader.fibers()) {
    if (row->group) continue;
    const std::string name(short_name(row->name));
    entries[name].rows.push_back(row->id);
    fibers[name] = fiber;
  }
  // Each of the others gets a scope of its own, where its tools meet no namesakes.
  std::vector<std::shared_ptr<Fiber>> others;
  for (const CatalogEntry& known : loader.catalog()) {
    const Plugin plugin = known.define();
    const std::string name(known.name);
    PluginEntry& entry = entries[name];
    std::ranges::sort(entry.rows);
    entry.config = plugin.config_schema();
    entry.injects = plugin.inject;
    entry.finds.assign(plugin.finds.begin(), plugin.finds.end());
    if (!fibers.contains(name))
      fibers[name] = others.emplace_back(ctx.mount(plugin, {.label = name, .own_scope = true})).get();
  }
  for (const auto& fiber : others) co_await fiber->settle();
  for (auto& [name, entry] : entries) add_facts(entry, *fibers.at(name), tools);
  co_await os::write_stdout(to_json_text(entries) + '\n');
  co_return 0;
}

Result<> apply(Context& ctx, Apps& apps, Loader& loader, Tools& tools) {
  DSH_TRY(
      apps.registry.add(ctx, "reference", {std::bind_front(run, std::ref(ctx), std::cref(loader), std::cref(tools))}));
  return {};
}

}  // namespace

Plugin reference_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
