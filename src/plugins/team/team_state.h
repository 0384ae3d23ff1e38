// A team's roster, task board and mailbox. All are in the log of its lead, the root of a tree of agents.
#pragma once

#include "plugins/session/event.h"

namespace dsh::team {

inline constexpr std::string_view lead_name = "lead";

struct Member {
  std::string name;
  std::string description;
  std::string session_id;

  void describe(Fields& fields) {
    fields.required("name", name);
    fields.required("description", description);
    fields.required("sessionId", session_id);
  }
};

enum class TaskStatus : uint8_t { pending, in_progress, completed, deleted };
constexpr auto names_of(TaskStatus /*tag*/) {
  return std::to_array<std::string_view>({"pending", "in_progress", "completed", "deleted"});
}

struct BoardTask {
  std::string id;
  int64_t revision = 0;
  std::string subject;
  std::string description;
  TaskStatus status = TaskStatus::pending;
  std::string owner;
  std::vector<std::string> blocked_by;
  std::vector<std::string> write_scopes;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("revision", revision);
    fields.required("subject", subject);
    fields.required("description", description);
    fields.required("status", status);
    fields.sparse("ownerName", owner);
    fields.sparse("blockedBy", blocked_by);
    fields.sparse("writeScopes", write_scopes);
  }
};

struct Mail {
  std::string id;
  std::string sender;
  std::string target_id;
  std::string text;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("senderName", sender);
    fields.required("targetId", target_id);
    fields.required("text", text);
  }
};

struct TeamEvent {
  static constexpr bool ignorable = true;

  std::string team_id;  // The lead's session.
};

struct MemberJoined : TeamEvent {
  static constexpr std::string_view type = "team/member";
  Member member;

  void describe(Fields& fields) {
    fields.required("teamId", team_id);
    fields.required("member", member);
  }
};

struct TaskChanged : TeamEvent {
  static constexpr std::string_view type = "team/task";
  BoardTask task;

  void describe(Fields& fields) {
    fields.required("teamId", team_id);
    fields.required("task", task);
  }
};

struct MailQueued : TeamEvent {
  static constexpr std::string_view type = "team/message/queued";
  Mail mail;

  void describe(Fields& fields) {
    fields.required("teamId", team_id);
    fields.required("message", mail);
  }
};

struct MailDelivered : TeamEvent {
  static constexpr std::string_view type = "team/message/delivered";
  std::string message_id;
  std::string target_id;

  void describe(Fields& fields) {
    fields.required("teamId", team_id);
    fields.required("messageId", message_id);
    fields.required("targetId", target_id);
  }
};

// A projection. A fork of the lead's session keeps the board, but the members stay with the original.
struct TeamState {
  static constexpr std::string_view key = "team/1";

  StringMap<std::vector<Member>> members;  // By team.
  std::vector<BoardTask> tasks;
  int64_t tasks_created = 0;
  std::vector<Mail> undelivered;

  std::span<const Member> members_of(std::string_view team_id) const {
    const auto found = members.find(team_id);
    return found == members.end() ? std::span<const Member>() : found->second;
  }

  void apply(const SessionEvent& event) {
    if (!event.ignorable) return;
    if (const auto* joined = event.as<MemberJoined>()) {
      members[joined->team_id].push_back(joined->member);
    } else if (const auto* changed = event.as<TaskChanged>()) {
      const auto known = std::ranges::find(tasks, changed->task.id, &BoardTask::id);
      tasks_created += known == tasks.end() ? 1 : 0;
      (known == tasks.end() ? tasks.emplace_back() : *known) = changed->task;
      std::erase_if(tasks, [](const BoardTask& task) { return task.status == TaskStatus::deleted; });
    } else if (const auto* queued = event.as<MailQueued>()) {
      undelivered.push_back(queued->mail);
    } else if (const auto* delivered = event.as<MailDelivered>()) {
      std::erase_if(undelivered, [&](const Mail& mail) { return mail.id == delivered->message_id; });
    }
  }

  void describe(Fields& fields) {
    fields.sparse("members", members);
    fields.sparse("tasks", tasks);
    fields.sparse("tasksCreated", tasks_created);
    fields.sparse("undelivered", undelivered);
  }
};

}  // namespace dsh::team
