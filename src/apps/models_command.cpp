// `dsh models`: asks every route that has its key, all at once, which models it serves.
#include <algorithm>

#include "apps/apps.h"
#include "base/command_line.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/model_choice/model_listing.h"

namespace dsh {
namespace {

std::string name_of(const ListedModel& row) {
  return text::one_line(fmt::format("{}/{}", row.provider, row.model.id), 200);
}

std::string table_of(const std::vector<ListedModel>& rows) {
  const auto size = [](std::optional<int64_t> tokens) { return tokens ? std::to_string(*tokens) : "?"; };
  size_t width = 0;
  for (const ListedModel& row : rows) width = std::max(width, name_of(row).size());
  std::string table = fmt::format("{:<{}}  {:>8}  {:>7}  IMAGES\n", "MODEL", width, "WINDOW", "OUTPUT");
  for (const ListedModel& row : rows) {
    table += fmt::format("{:<{}}  {:>8}  {:>7}  {}\n", name_of(row), width, size(row.model.context_window),
                         size(row.model.max_tokens), row.model.takes_images ? "yes" : "no");
  }
  return table;
}

// Few people have every key and server, so those that are absent get one line.
void explain_gaps(const ModelListings& listings, bool in_full) {
  std::vector<std::string> keyless;
  std::vector<std::string> silent;
  for (const auto& [route, listing] : listings) {
    if (listing) {
      if (listing->empty()) tell_user(route + " lists no models");
    } else if (!in_full && listing.error().code == "MISSING_CREDENTIAL") {
      keyless.push_back(route);
    } else if (!in_full && listing.error().code == "TRANSPORT") {
      silent.push_back(route);
    } else {
      tell_user(fmt::format("{}: {}: {}", route, listing.error().code, listing.error().message));
    }
  }
  if (!keyless.empty()) tell_user(fmt::format("no key for {}; run `dsh auth add ROUTE`", text::join(keyless, ", ")));
  if (!silent.empty())
    tell_user(fmt::format("no answer from {}; `dsh models ROUTE` says why", text::join(silent, ", ")));
}

Task<int> run(const Context& ctx, const Llm& llm, std::vector<std::string> args, Stop stop) {
  bool json = false;
  CommandLine line(
      "Usage: dsh models [--json] [ROUTE]...\n\nLists the models that can be used now, as --model takes them. Exits "
      "with 1 if there are none.");
  line.flag("json", json, "List as JSON lines.");
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;

  const ModelListings listings = co_await ask_routes(llm, ctx.scope(), *words, stop);
  const std::vector<ListedModel> rows = models_in(listings);
  std::string lines;
  for (const ListedModel& row : rows) lines += to_json_text(row) + '\n';
  if (!rows.empty()) co_await print_text(json ? lines : table_of(rows));
  explain_gaps(listings, !words->empty());
  co_return rows.empty() ? 1 : 0;
}

Result<> apply(Context& ctx, Apps& apps, Llm& llm) {
  DSH_TRY(apps.registry.add(ctx, "models", {std::bind_front(run, std::cref(ctx), std::cref(llm))}));
  return {};
}

}  // namespace

Plugin models_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
