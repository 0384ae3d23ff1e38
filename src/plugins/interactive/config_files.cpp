#include "plugins/interactive/config_files.h"

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/text.h"
#include "base/yaml_edit.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 4 << 20;
constexpr std::string_view mark = " # Set in the app.";

Result<std::string> read_bytes(const std::string& file) {
  return os::is_listed(file) ? os::read_file(file, max_file_bytes) : "";
}

Result<> rewrite(const std::string& file, const std::function<Result<std::string>(std::string_view)>& edit,
                 const CheckEdit& check) {
  const Result<os::FileStatus> before = os::status(file);
  const std::string edited = DSH_TRY(edit(DSH_TRY(read_bytes(file))));
  if (edited.size() > max_file_bytes) return fail("TOO_LARGE", "{} would be larger than 4 MiB", file);
  DSH_TRY(check(DSH_TRY(parse_yaml(edited, file))));
  if (!before) return os::publish_private_file(file, edited);
  DSH_TRY(os::save_file(file, edited, [&](const std::optional<os::FileStatus>& now) -> Result<> {
    if (now && now->version == before->version) return {};
    return fail("LOCKED", "{} has just been changed by something else; try again", file);
  }));
  return {};
}

// Null unless the line is one of ours.
Json entry_on(std::string_view line) {
  if (!line.starts_with("- ") || !line.ends_with(mark)) return nullptr;
  const Result<Document> parsed = parse_yaml(line.substr(2), "");
  return parsed && parsed->value.is_object() ? parsed->value : nullptr;
}

}  // namespace

Result<> change_setting(const std::string& file, std::span<const std::string> path, const Json& value,
                        const CheckEdit& check) {
  return rewrite(file, [&](std::string_view text) { return with_yaml_value(text, file, path, value); }, check);
}

Result<StringMap<Json>> saved_patch_entries(const std::string& file) {
  const std::string text = DSH_TRY(decode_text(DSH_TRY(read_bytes(file)))).text;
  StringMap<Json> entries;
  for (std::string_view rest = text; !rest.empty();) {
    Json entry = entry_on(text::take_line(rest));
    if (entry.is_null()) continue;
    const std::string id(string_of(member(entry, "id")));
    entry.get_object().erase("id");
    entries[id] = std::move(entry);
  }
  return entries;
}

Result<> save_patch_entry(const std::string& file, const std::string& id, const Json& entry) {
  Json whole = JsonObject{{"id", id}};
  if (!entry.is_null()) merge_json(whole, entry);
  const auto edit = [&](std::string_view bytes) -> Result<std::string> {
    const DecodedText before = DSH_TRY(decode_text(bytes));
    std::string_view rest = before.text;
    const std::string_view line_end = rest.contains("\r\n") ? "\r\n" : "\n";
    std::string text;
    while (!rest.empty()) {
      const std::string_view line = text::take_line(rest);
      if (line != "[]" && member(entry_on(line), "id") != Json(id)) text.append(line).append(line_end);
    }
    if (!entry.is_null()) text += fmt::format("- {}{}{}", to_json_text(whole), mark, line_end);
    return encode_text(text, before.encoding);
  };
  return rewrite(file, edit, [&](const Document& edited) -> Result<> {
    if (entry.is_null() || (edited.value.is_array() && edited.value.get_array().back() == whole)) return {};
    return fail("INVALID_CONFIG", "{} is laid out in a way that only you can change; edit it", file);
  });
}

}  // namespace dsh
