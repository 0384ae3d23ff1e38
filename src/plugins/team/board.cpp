// A team's task board: `team_task_create`, `_get`, `_list` and `_update`.
#include <set>

#include "base/os/file.h"
#include "base/text.h"
#include "plugins/team/team.h"
#include "plugins/tools/tools.h"

namespace dsh::team {
namespace {

constexpr size_t max_subject_bytes = 200;

using Names = std::vector<std::string>;

struct CreateArgs {
  BoardTask task;

  void describe(Fields& fields) {
    fields.required("subject", task.subject);
    fields.required("description", task.description, "With how to tell that it is done.");
    fields.sparse("blocked_by", task.blocked_by, "Tasks that must be completed first.");
    fields.sparse("write_scopes", task.write_scopes, "The files or folders that it will change.");
  }
};

struct GetArgs {
  std::string id;

  void describe(Fields& fields) { fields.required("task_id", id); }
};

struct ListArgs {
  std::optional<TaskStatus> status;
  std::string owner;
  std::optional<bool> ready;
  int cursor = 0;
  int limit = 50;

  void describe(Fields& fields) {
    fields.optional("status", status);
    fields.sparse("owner", owner, "A name, or \"unowned\".");
    fields.optional("ready", ready);
    fields.optional("cursor", cursor).at_least(0);
    fields.optional("limit", limit).between(1, 100);
  }
};

enum class Action : uint8_t { claim, release, edit, set_dependencies, complete, reopen, reassign, remove };
constexpr auto names_of(Action /*tag*/) {
  return std::to_array<std::string_view>(
      {"claim", "release", "edit", "set_dependencies", "complete", "reopen", "reassign", "delete"});
}

struct UpdateArgs : GetArgs {
  int64_t expected_revision = 0;
  Action action = Action::claim;
  std::optional<std::string> subject;
  std::optional<std::string> description;
  std::optional<Names> write_scopes;
  Names blocked_by;
  std::string owner;

  void describe(Fields& fields) {
    GetArgs::describe(fields);
    fields.required("expected_revision", expected_revision, "The one that you last saw.");
    fields.required("action", action);
    fields.optional("subject", subject, "For edit.");
    fields.optional("description", description, "For edit.");
    fields.optional("write_scopes", write_scopes, "For edit.");
    fields.sparse("blocked_by", blocked_by, "For set_dependencies: all of them.");
    fields.sparse("owner", owner, "For reassign, by the lead. Leave it out for nobody.");
  }
};

struct TaskView {
  BoardTask task;
  bool ready = false;
  Names overlaps;

  std::string line() const {
    std::string words = fmt::format("{} r{} [{}{}{}] {}", task.id, task.revision, name_of(task.status),
                                    ready ? ", ready" : "", task.owner.empty() ? "" : ", " + task.owner, task.subject);
    if (!task.blocked_by.empty()) words += "; after " + text::join(task.blocked_by, ", ");
    if (!task.write_scopes.empty()) words += "; writes " + text::join(task.write_scopes, ", ");
    if (!overlaps.empty()) words += "; writes the same files as " + text::join(overlaps, ", ");
    return words;
  }
  void describe(Fields& fields) {
    task.describe(fields);
    fields.required("ready", ready, "It is pending, and nothing blocks it.");
    fields.sparse("overlaps", overlaps, "The tasks in progress whose write scopes meet its own.");
  }
};

struct TaskList {
  std::vector<TaskView> tasks;
  std::optional<int> next_cursor;

  void describe(Fields& fields) {
    fields.required("tasks", tasks);
    fields.optional("nextCursor", next_cursor);
  }
};

Result<BoardTask> find_task(const TeamState& board, std::string_view id) {
  const auto found = std::ranges::find(board.tasks, id, &BoardTask::id);
  if (found != board.tasks.end()) return *found;
  return fail("TASK_NOT_FOUND", "there is no task \"{}\"; team_task_list shows them", text::one_line(id, 100));
}

bool is_blocked(const TeamState& board, const BoardTask& task) {
  return std::ranges::any_of(board.tasks, [&](const BoardTask& other) {
    return other.status != TaskStatus::completed && std::ranges::count(task.blocked_by, other.id) > 0;
  });
}

bool write_the_same(const BoardTask& one, const BoardTask& other) {
  const auto meet = [](const std::string& first, const std::string& second) {
    const std::string left = os::normal_path(fmt::format("/{}/.", first));
    const std::string right = os::normal_path(fmt::format("/{}/.", second));
    return left.starts_with(right) || right.starts_with(left);
  };
  return std::ranges::find_first_of(one.write_scopes, other.write_scopes, meet) != one.write_scopes.end();
}

TaskView view_of(const TeamState& board, const BoardTask& task) {
  TaskView view{task, task.status == TaskStatus::pending && !is_blocked(board, task)};
  const bool is_open = task.status == TaskStatus::pending || task.status == TaskStatus::in_progress;
  for (const BoardTask& other : board.tasks) {
    if (is_open && other.id != task.id && other.status == TaskStatus::in_progress && write_the_same(task, other))
      view.overlaps.push_back(other.id);
  }
  return view;
}

Result<> check_dependencies(const TeamState& board, const BoardTask& task) {
  std::set<std::string> seen;
  for (Names pending = task.blocked_by; !pending.empty();) {
    const std::string id = std::move(pending.back());
    pending.pop_back();
    if (id == task.id) return fail("TASK_CYCLE", "{} would wait for itself", task.id);
    if (!seen.insert(id).second) continue;
    const BoardTask earlier = DSH_TRY(find_task(board, id));
    pending.insert(pending.end(), earlier.blocked_by.begin(), earlier.blocked_by.end());
  }
  return {};
}

Task<TaskView> store(const Config& config, const Team& team, BoardTask task) {
  task.subject = text::one_line(task.subject, max_subject_bytes);
  if (task.subject.empty()) co_return fail("INVALID_ARGS", "the subject is empty");
  if (std::ssize(to_json_text(task)) > config.max_text_bytes)
    co_return fail("INVALID_ARGS", "a task has {} bytes at most; put more in a file", config.max_text_bytes);
  co_await check_dependencies(team.state, task);
  ++task.revision;
  co_await team.log(TaskChanged{{}, task});
  co_return view_of(team.state, task);
}

Result<> change(const Team& team, const UpdateArgs& args, BoardTask& task) {
  const auto move = [&](TaskStatus from, TaskStatus to, std::string owner) -> Result<> {
    if (task.status != from)
      return fail("TASK_STATE", "{} is {}, not {}", task.id, name_of(task.status), name_of(from));
    if (to == TaskStatus::in_progress && is_blocked(team.state, task))
      return fail("TASK_BLOCKED", "{} waits for {}", task.id, text::join(task.blocked_by, ", "));
    task.status = to;
    task.owner = std::move(owner);
    return {};
  };
  if (!team.is_led_by_me() && (args.action == Action::reassign || (!task.owner.empty() && task.owner != team.me)))
    return fail("TASK_NOT_YOURS", "only the lead{} can do that",
                args.action == Action::reassign ? "" : " or the owner");
  switch (args.action) {
    case Action::claim: return move(TaskStatus::pending, TaskStatus::in_progress, team.me);
    case Action::release: return move(TaskStatus::in_progress, TaskStatus::pending, "");
    case Action::complete: return move(TaskStatus::in_progress, TaskStatus::completed, task.owner);
    case Action::reopen: return move(TaskStatus::completed, TaskStatus::pending, "");
    case Action::reassign: {
      const TaskStatus from = std::min(task.status, TaskStatus::in_progress);
      if (args.owner.empty()) return move(from, TaskStatus::pending, "");
      const std::optional<Member> owner = team.find(args.owner);
      if (!owner) return fail("INVALID_ARGS", "there is no teammate \"{}\"", text::one_line(args.owner, 100));
      return move(from, TaskStatus::in_progress, owner->name);
    }
    case Action::edit:
      task.subject = args.subject.value_or(task.subject);
      task.description = args.description.value_or(task.description);
      task.write_scopes = args.write_scopes.value_or(task.write_scopes);
      break;
    case Action::set_dependencies: task.blocked_by = args.blocked_by; break;
    case Action::remove:
      for (const BoardTask& other : team.state.tasks) {
        if (std::ranges::count(other.blocked_by, task.id) > 0) return fail("TASK_STATE", "{} waits for it", other.id);
      }
      task.status = TaskStatus::deleted;
  }
  return {};
}

Task<TaskView> create(const Config& config, const CreateArgs& args, ToolCall& call) {
  const Team team = co_await Team::joined_by(call.agent);
  if (std::ssize(team.state.tasks) >= config.max_tasks)
    co_return fail("TEAM_LIMIT", "the board holds {} tasks at most; delete finished ones", config.max_tasks);
  BoardTask task = args.task;
  task.id = fmt::format("task-{}", team.state.tasks_created + 1);
  co_return co_await store(config, team, std::move(task));
}

Task<TaskView> update(const Config& config, const UpdateArgs& args, ToolCall& call) {
  const Team team = co_await Team::joined_by(call.agent);
  BoardTask task = co_await find_task(team.state, args.id);
  if (task.revision != args.expected_revision)
    co_return fail("TASK_STALE", "the task has changed, and is now: {}", view_of(team.state, task).line());
  co_await change(team, args, task);
  co_return co_await store(config, team, std::move(task));
}

Task<TaskView> get(const GetArgs& args, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  co_return view_of(team.state, co_await find_task(team.state, args.id));
}

Task<TaskList> list(const ListArgs& args, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  TaskList listed;
  int to_skip = args.cursor;
  for (const BoardTask& task : team.state.tasks) {
    TaskView view = view_of(team.state, task);
    const bool is_owners = args.owner.empty() || args.owner == (task.owner.empty() ? "unowned" : task.owner);
    if (!is_owners || args.status.value_or(task.status) != task.status || args.ready.value_or(view.ready) != view.ready)
      continue;
    if (to_skip-- > 0) continue;
    if (std::ssize(listed.tasks) == args.limit) {
      listed.next_cursor = args.cursor + args.limit;
      break;
    }
    listed.tasks.push_back(std::move(view));
  }
  co_return listed;
}

std::string render_list(const TaskList& listed) {
  Names lines;
  for (const TaskView& view : listed.tasks) lines.push_back(view.line());
  if (listed.next_cursor) lines.push_back(fmt::format("More follow from cursor {}.", *listed.next_cursor));
  return lines.empty() ? "There are no such tasks." : text::join(lines, "\n");
}

}  // namespace

Result<> add_board_tools(Context& ctx, const Config& config, Tools& tools) {
  DSH_TRY(tools.add(ctx, Tool<CreateArgs, TaskView>{.name = "team_task_create",
                                                    .description = "Put a task on the team's board.",
                                                    .run = std::bind_front(create, std::cref(config)),
                                                    .render = &TaskView::line}));
  DSH_TRY(tools.add(ctx, Tool<GetArgs, TaskView>{.name = "team_task_get",
                                                 .description = "Read one task in full.",
                                                 .run = get,
                                                 .render = [](const TaskView& view) {
                                                   return view.line() + '\n' + view.task.description;
                                                 }}));
  DSH_TRY(tools.add(ctx, Tool<ListArgs, TaskList>{.name = "team_task_list",
                                                  .description = "List the board. The number after r is the revision.",
                                                  .run = list,
                                                  .render = render_list}));
  DSH_TRY(tools.add(ctx, Tool<UpdateArgs, TaskView>{.name = "team_task_update",
                                                    .description = "Change a task, unless someone else just has.",
                                                    .run = std::bind_front(update, std::cref(config)),
                                                    .render = &TaskView::line}));
  return {};
}

}  // namespace dsh::team
