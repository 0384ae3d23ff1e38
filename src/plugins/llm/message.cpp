#include "plugins/llm/message.h"

#include "base/os/system.h"

namespace dsh {

Message Message::from_user(std::string text) {
  return {os::random_uuid(), Role::user, {TextBlock{std::move(text)}}, {.kind = "user"}};
}

Message Message::from_tool(ToolResultBlock result) {
  Message message{os::random_uuid(), Role::user, {}, {.kind = "tool", .call_id = result.call_id}};
  message.content.emplace_back(std::move(result));
  return message;
}

}  // namespace dsh
