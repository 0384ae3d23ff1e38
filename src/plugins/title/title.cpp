#include "plugins/title/title.h"

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"

namespace dsh {
namespace {

struct Config {
  int max_title_bytes = 80;

  void describe(Fields& fields) {
    fields.optional("maxTitleBytes", max_title_bytes, "A longer title is cut.").between(8, 1000);
  }
};

Result<> apply(Context& ctx, const Config& config, Commands& commands) {
  const auto& titles = ctx.provide<SessionTitles>(static_cast<size_t>(config.max_title_bytes));
  const auto run = [&titles](CommandCall& call) -> Task<std::string> {
    Session& session = call.agent.session();
    if (!call.args.empty())
      co_return "The title is now: " + co_await titles.set(session, {.title = call.args, .source = {.kind = "user"}});
    const std::string& title = (co_await session.view<Summary>())->title;
    co_return title.empty() ? "This session has no title yet." : title;
  };
  DSH_TRY(commands.add(ctx, "title", {"Show or set the session's title.", "[title]", run}));
  return {};
}

}  // namespace

Result<std::string> SessionTitles::set(Session& session, logged::Title title) const {
  std::string_view rest = text::trim(title.title);
  const std::string line = text::printable(text::take_line(rest));
  std::string kept(text::trim(text::head(line, max_bytes)));
  if (kept.empty()) return fail("SESSION_TITLE_INVALID", "a title needs some text");
  title.title = kept;
  session.append(std::move(title));
  return kept;
}

Plugin session_title_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
