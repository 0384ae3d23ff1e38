#include "apps/headless/options.h"

#include <charconv>

#include "base/command_line.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr double largest_limit = 1e9;

template <class Number>
std::optional<Number> number_of(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> seconds_of(std::string_view text) {
  const double unit = text.ends_with('h') ? 3600 : text.ends_with('m') ? 60 : 1;
  if (unit > 1 || text.ends_with('s')) text.remove_suffix(1);
  const auto count = number_of<double>(text);
  return count && *count * unit <= largest_limit ? std::optional(*count * unit) : std::nullopt;
}

template <class Number>
Result<std::optional<Number>> limit_of(const std::optional<std::string>& given,
                                       std::optional<Number> (*parse)(std::string_view), std::string_view advice) {
  if (!given) return std::nullopt;
  const std::optional<Number> limit = parse(*given);
  if (limit > 0) return limit;
  return fail("USAGE", "{}, not \"{}\"", advice, text::one_line(*given, 40));
}

}  // namespace

Result<std::optional<HeadlessOptions>> parse_headless_options(std::vector<std::string> args) {
  HeadlessOptions options;
  std::optional<std::string> turns, steps, tokens, cost, time;
  CommandLine line(
      "Usage: dsh --profile headless [OPTION]... [TASK]...\n\n"
      "Works on TASK in the current folder, and prints the answer. With no TASK, or in place of -, it reads standard "
      "input.\nTASK may be a slash command; /help lists them.");
  line.flag("continue", options.latest, "Go on with this folder's latest session.");
  line.option("resume", "ID", options.resume, "Go on with that session.");
  line.option("fork", "ID", options.fork, "Go on with a copy of that session.");
  line.option("turns", "N", turns, "With --fork: copy only the first N turns.");
  line.option("model", "MODEL", options.model, "A model id, or PROVIDER/ID; see dsh models.");
  line.option("preset", "ID", options.preset, "The tools and prompt of a new session; see dsh presets.");
  line.option("max-steps", "N", steps, "Stop after N steps.");
  line.option("max-tokens", "N", tokens, "Stop once this run has used N tokens, input included.");
  line.option("max-cost", "X", cost, "Stop once this run has cost X, by the configured prices.");
  line.option("max-time", "T", time, "Stop after that long: 90s, 30m or 2h.");
  options.sandbox.declare(line);
  line.flag("json", options.json, "Print the session's events as JSON lines, in place of the answer.");
  auto words = DSH_TRY(line.parse(std::move(args)));
  if (!words) return std::nullopt;
  options.words = std::move(*words);

  if (int{options.latest} + int{options.resume.has_value()} + int{options.fork.has_value()} > 1) {
    return fail("USAGE", "give only one of --continue, --resume and --fork");
  }
  if (options.model && text::trim(*options.model).empty()) return fail("USAGE", "--model needs a model id");
  if (turns) {
    options.turns = number_of<int>(*turns);
    if (!options.turns || !options.fork) return fail("USAGE", "--turns takes a number, and goes with --fork");
  }
  Limits& limits = options.limits;
  limits.max_steps = DSH_TRY(limit_of(steps, number_of<int64_t>, "--max-steps takes a whole number above 0"));
  limits.max_tokens = DSH_TRY(limit_of(tokens, number_of<int64_t>, "--max-tokens takes a whole number above 0"));
  limits.max_cost = DSH_TRY(limit_of(cost, number_of<double>, "--max-cost takes a number above 0, such as 2.50"));
  limits.max_seconds = DSH_TRY(limit_of(time, seconds_of, "--max-time takes a time such as 90s, 30m or 2h"));
  return options;
}

}  // namespace dsh
