#include "plugins/llm/message.h"

#include "base/os/system.h"

namespace dsh {

Checked CodecFor<Source>::read(const Json& source, Source& target, UnknownKeys /*unknown*/) {
  const Fields fields = Fields::of(target);
  if (Checked mismatch = fields.read(source, UnknownKeys::ignore)) return mismatch;
  for (const auto& [key, value] : source.get_object()) {
    if (!fields.has(key)) target.details[key] = value;
  }
  return {};
}

void CodecFor<Source>::write(const Source& source, std::string& out) {
  Fields::of(source).write(out);
  for (const auto& [key, value] : source.details) {
    out.back() = ',';
    write_json_string(key, out);
    write_json_value(value, out += ':');
    out += '}';
  }
}

JsonObject CodecFor<Source>::schema() { return Fields::of(Source()).schema(); }

Message Message::from_user(std::string text) {
  return {os::random_uuid(), Role::user, {TextBlock{std::move(text)}}, {.kind = "user"}};
}

Message Message::from_plugin(std::string plugin, std::string_view form, std::string text) {
  Source source{.kind = "plugin", .plugin = std::move(plugin), .details = {{"form", form}}};
  return {os::random_uuid(), Role::user, {TextBlock{std::move(text)}}, std::move(source)};
}

Message Message::from_tool(ToolResultBlock result) {
  Message message{os::random_uuid(), Role::user, {}, {.kind = "tool", .call_id = result.call_id}};
  message.content.emplace_back(std::move(result));
  return message;
}

}  // namespace dsh
