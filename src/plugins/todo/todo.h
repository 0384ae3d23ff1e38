// The to-do list, as the log has it. The latest one holds.
#pragma once

#include "base/describe.h"

namespace dsh {

enum class TodoStatus : uint8_t { pending, in_progress, completed };
constexpr auto names_of(TodoStatus /*tag*/) {
  return std::to_array<std::string_view>({"pending", "in_progress", "completed"});
}

struct Todo {
  std::string content;
  TodoStatus status = TodoStatus::pending;

  void describe(Fields& fields) {
    fields.required("content", content);
    fields.required("status", status);
  }
};

std::string as_checklist(std::span<const Todo> todos);

namespace logged {

struct TodoWrite {
  static constexpr std::string_view type = "todo/write";
  static constexpr bool ignorable = true;

  std::vector<Todo> todos;

  void describe(Fields& fields) { fields.required("todos", todos); }
};

}  // namespace logged
}  // namespace dsh
