#include "plugins/credentials/credentials_file.h"

#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/text.h"
#include "base/yaml.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 1 << 20;

struct CredentialsFile {
  int version = 1;
  StringMap<std::string> refs;
  Json records;

  void describe(Fields& fields) {
    fields.optional("version", version).between(1, 1);
    fields.optional("refs", refs);
    fields.optional("records", records);
  }
};

Result<Json> read_checked(const std::string& path, CredentialsFile& file) {
  const Result<os::FileStatus> status = os::status(path);
  if (!status) return Json();
  if (status->open_to_others) return fail("INVALID_CREDENTIAL", "other users can reach {0}; run `chmod 600 {0}`", path);
  const Result<Document> document = read_yaml_file(path);
  if (!document) return fail("INVALID_CREDENTIAL", "{}", document.error().message);
  if (document->value.is_null()) return Json();
  // The usual message would quote the value.
  if (const Checked mismatch = CodecFor<CredentialsFile>::read(document->value, file, UnknownKeys::refuse)) {
    return fail("INVALID_CREDENTIAL",
                "{}: the file must hold `version: 1` and, under `refs:`, lines of `NAME: \"key\"`",
                document->origins.find(mismatch->path));
  }
  return document->value;
}

// Drops the entry's line, and puts the new one first under `refs:`. This assumes the usual layout, so check the result.
std::string with_line_changed(std::string_view old, const std::string& name, const std::optional<std::string>& secret) {
  const std::string_view line_end = old.contains("\r\n") ? "\r\n" : "\n";
  std::string text;
  std::optional<size_t> entries_start;
  std::string_view indent;
  bool in_refs = false;
  while (!old.empty()) {
    const std::string_view line = text::take_line(old);
    const std::string_view words = text::trim(line);
    const bool has_content = !words.empty() && !words.starts_with('#');
    if (has_content && !line.starts_with(' ')) in_refs = line.starts_with("refs:");
    if (in_refs && has_content && indent.empty()) indent = line.substr(0, line.find_first_not_of(' '));
    if (!in_refs || !words.starts_with(name + ':')) text.append(line).append(line_end);
    if (in_refs && !entries_start) entries_start = text.size();
  }
  if (!secret) return text;
  if (!entries_start) entries_start = text.append("refs:").append(line_end).size();
  return text.insert(*entries_start,
                     fmt::format("{}{}: {}{}", indent.empty() ? "  " : indent, name, to_json_text(*secret), line_end));
}

}  // namespace

Result<StringMap<std::string>> read_stored_secrets(const std::string& path) {
  CredentialsFile file;
  DSH_TRY(read_checked(path, file));
  return std::move(file.refs);
}

Result<> change_stored_secret(const std::string& path, const std::string& name,
                              const std::optional<std::string>& secret) {
  const std::string target = DSH_TRY(os::real_path(path));
  DSH_TRY(os::make_private_directories(os::parent_path(target)));
  const os::Fd lock = DSH_TRY(os::lock_directory(os::parent_path(target)));
  CredentialsFile file;
  Json wanted = DSH_TRY(read_checked(target, file));
  std::string old = os::status(target) ? DSH_TRY(os::read_file(target, max_file_bytes)) : "";
  if (wanted.is_null()) {
    wanted = JsonObject{{"version", 1}};
    old += old.empty() || old.ends_with('\n') ? "version: 1\n" : "\nversion: 1\n";
  }
  secret ? void(file.refs[name] = *secret) : void(file.refs.erase(name));
  wanted.get_object()["refs"] = file.refs.empty() ? Json() : to_json(file.refs);

  const std::string edited = with_line_changed(old, name, secret);
  const Result<Document> check = parse_yaml(text::without_bom(edited), target);
  return os::publish_private_file(target, check && check->value == wanted ? edited : to_yaml_text(wanted) + "\n");
}

}  // namespace dsh
