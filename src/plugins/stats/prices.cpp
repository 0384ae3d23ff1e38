#include "plugins/stats/prices.h"

#include "kernel/plugin.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

struct Price {
  double input = 0;
  double output = 0;
  std::optional<double> cache_read;
  std::optional<double> cache_write;

  double of(const Usage& usage) const {
    const auto part = [](int64_t tokens, double per_million) {
      return static_cast<double>(tokens) * per_million / 1e6;
    };
    return part(usage.input_tokens, input) + part(usage.output_tokens, output) +
           part(usage.cache_read_tokens, cache_read.value_or(input)) +
           part(usage.cache_write_tokens, cache_write.value_or(input));
  }
  void describe(Fields& fields) {
    fields.required("input", input, "For a million tokens.").at_least(0);
    fields.required("output", output).at_least(0);
    fields.optional("cacheRead", cache_read, "Defaults to the input price.").at_least(0);
    fields.optional("cacheWrite", cache_write, "Defaults to the input price.").at_least(0);
  }
};

struct Config {
  StringMap<Price> models;

  void describe(Fields& fields) { fields.sparse("models", models, "By PROVIDER/ID, or by ID for any provider."); }
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings) {
  auto& setting = ctx.own<Setting<Config>>(DSH_TRY(Setting<Config>::bind(ctx, settings, "prices")));
  ctx.provide<Prices>([&setting](std::string_view provider, std::string_view model, const Usage& usage) {
    const auto config = setting.get();
    auto price = config->models.find(fmt::format("{}/{}", provider, model));
    if (price == config->models.end()) price = config->models.find(model);
    return price == config->models.end() ? std::nullopt : std::optional(price->second.of(usage));
  });
  return {};
}

}  // namespace

Plugin prices_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
