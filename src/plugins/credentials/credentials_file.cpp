#include "plugins/credentials/credentials_file.h"

#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/yaml_edit.h"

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
  const bool is_empty = DSH_TRY(read_checked(target, file)).is_null();
  std::string text = os::status(target) ? DSH_TRY(os::read_file(target, max_file_bytes)) : "";
  if (is_empty) text = DSH_TRY(with_yaml_value(text, target, std::array<std::string, 1>{"version"}, 1));
  const std::array<std::string, 2> key{"refs", name};
  return os::publish_private_file(target, DSH_TRY(with_yaml_value(text, target, key, secret ? Json(*secret) : Json())));
}

}  // namespace dsh
