// `todo_write`: the agent's own list of what is left, for it and for the person who watches.
#include <set>

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"
#include "plugins/session/sessions.h"
#include "plugins/todo/latest_list.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Config {
  bool allow_parallel = true;

  void describe(Fields& fields) {
    fields.optional("allowParallelInProgress", allow_parallel, "Whether several items may be in progress.");
  }
};

struct Written : logged::TodoWrite {
  StringMap<int64_t> counts;

  void describe(Fields& fields) {
    TodoWrite::describe(fields);
    fields.required("counts", counts);
  }
};

Task<Written> write(const Config& config, const logged::TodoWrite& args, ToolCall& call) {
  Written written{args};
  std::set<std::string> seen;
  for (Todo& todo : written.todos) {
    todo.content = std::string(text::trim(todo.content));
    if (todo.content.empty()) co_return fail("INVALID_ARGS", "an item has no content");
    if (!seen.insert(todo.content).second) co_return fail("INVALID_ARGS", "\"{}\" is in the list twice", todo.content);
  }
  const auto count = [&](TodoStatus status) { return std::ranges::count(written.todos, status, &Todo::status); };
  if (!config.allow_parallel && count(TodoStatus::in_progress) > 1)
    co_return fail("INVALID_ARGS", "only one item may be in_progress");
  written.counts = {{"pending", count(TodoStatus::pending)},
                    {"inProgress", count(TodoStatus::in_progress)},
                    {"completed", count(TodoStatus::completed)}};
  call.session().append(logged::TodoWrite{written.todos});
  co_return written;
}

std::string render(const Written& written) {
  return fmt::format("{} pending, {} in progress, {} completed.", written.counts.at("pending"),
                     written.counts.at("inProgress"), written.counts.at("completed"));
}

Task<Notes> remind(const NoteRequest& request) {
  const LatestList& list = *co_await request.agent.session().view<LatestList>();
  const auto is_open = [](const Todo& todo) { return todo.status != TodoStatus::completed; };
  if (!list.compacted || std::ranges::none_of(list.todos, is_open)) co_return {};
  co_return {{"todos", "Your to-do list:\n" + as_checklist(list.todos)}};
}

Result<> apply(Context& ctx, const Config& config, Tools& tools, Sessions& sessions, LoggedContext& context) {
  sessions.project<LatestList>(ctx);
  DSH_TRY(context.add(ctx, "tool-todo", {Refresh::each_turn, remind, ""}));
  DSH_TRY(tools.add(
      ctx, Tool<logged::TodoWrite, Written>{.name = "todo_write",
                                            .description = "Replace your to-do list, which the user sees. Keep one for "
                                                           "work of several stages, and update it as each ends.",
                                            .run = std::bind_front(write, std::cref(config)),
                                            .render = render}));
  return {};
}

}  // namespace

std::string as_checklist(std::span<const Todo> todos) {
  constexpr std::array marks{' ', '>', 'x'};
  std::string lines;
  for (const Todo& todo : todos)
    lines += fmt::format("[{}] {}\n", marks.at(static_cast<size_t>(todo.status)), todo.content);
  return lines;
}

Plugin tool_todo_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
