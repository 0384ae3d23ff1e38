// `dsh models`: asks every route that has its key, all at once, which models it serves.
#include <algorithm>

#include "apps/apps.h"
#include "base/command_line.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/llm/llm.h"

namespace dsh {
namespace {

using Listings = StringMap<Result<std::vector<ModelInfo>>>;

struct Row {
  std::string provider;
  ModelInfo model;

  std::string name() const { return text::one_line(fmt::format("{}/{}", provider, model.id), 200); }
  void describe(Fields& fields) {
    fields.required("provider", provider);
    model.describe(fields);
  }
};

std::string table_of(const std::vector<Row>& rows) {
  const auto size = [](std::optional<int64_t> tokens) { return tokens ? std::to_string(*tokens) : "?"; };
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.name().size());
  std::string table = fmt::format("{:<{}}  {:>8}  {:>7}  IMAGES\n", "MODEL", width, "WINDOW", "OUTPUT");
  for (const Row& row : rows) {
    table += fmt::format("{:<{}}  {:>8}  {:>7}  {}\n", row.name(), width, size(row.model.context_window),
                         size(row.model.max_tokens), row.model.takes_images ? "yes" : "no");
  }
  return table;
}

// Few people have every key and server, so those that are absent get one line.
void explain_gaps(const Listings& listings, bool in_full) {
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

  Listings listings;
  TaskScope asking;
  for (const std::string& route : words->empty() ? llm.providers(ctx.scope()) : *words) {
    asking.spawn([&, route] -> Task<> {
      auto listing = co_await attempt(llm.models(ctx.scope(), route, stop));
      listings.insert_or_assign(route, std::move(listing));
    });
  }
  co_await asking.join();
  if (stop.stop_requested()) co_return aborted();

  std::vector<Row> rows;
  std::string lines;
  for (const auto& [route, listing] : listings) {
    for (const ModelInfo& model : listing.value_or(std::vector<ModelInfo>()))
      lines += to_json_text(rows.emplace_back(route, model)) + '\n';
  }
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
