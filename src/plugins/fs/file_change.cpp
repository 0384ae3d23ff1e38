#include "plugins/fs/file_change.h"

#include <algorithm>

#include "base/os/file.h"
#include "base/text.h"
#include "kernel/events.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

// New characters would go in as UTF-8, among bytes that are something else.
bool mixes_encodings(std::string_view before, std::string_view after) {
  const auto is_not_ascii = [](unsigned char byte) { return byte >= 0x80; };
  return !text::is_clean(after) &&
         std::ranges::count_if(after, is_not_ascii) > std::ranges::count_if(before, is_not_ascii);
}

}  // namespace

template <class Intent>
Task<Target> open_target(const FileTools& files, std::string named, const Escalation* escalation, ToolCall& call) {
  const std::string path = co_await path_argument(call, named);
  if (path.ends_with('/')) co_return fail("INVALID_ARGS", "{} names a folder, not a file", path);
  Target target{co_await files.policies.for_call(call, escalation ? *escalation : Escalation()), path,
                escalation != nullptr};
  const Result<FileSlice> current =
      co_await attempt(files.fs.read(target.policy, path, 0, FileTools::max_whole_file_bytes + 1, call.stop));
  if (!current && current.error().code != "FS_NOT_FOUND") co_return Failed(current.error());

  Intent intent{{call, current ? current->info.path : os::normal_path(path)}};
  const Precondition allowed = co_await waterfall(call.agent.scope(), intent, [] { return ready(Precondition()); });
  co_await allowed.check(path, current ? &current->info.version : nullptr);
  if (!current) co_return target;

  if (current->bytes.size() > FileTools::max_whole_file_bytes) {
    co_return fail("FS_TOO_LARGE", "{} is larger than {} bytes; change it with bash", path,
                   FileTools::max_whole_file_bytes);
  }
  target.content = co_await decode_file(path, current->bytes);
  target.unchanged = {Precondition::Kind::version, current->info.version};
  co_return target;
}

template Task<Target> open_target<WriteIntent>(const FileTools&, std::string, const Escalation*, ToolCall&);
template Task<Target> open_target<EditIntent>(const FileTools&, std::string, const Escalation*, ToolCall&);

Task<Change> save_change(const FileTools& files, Target target, Edited edited, ToolCall& call) {
  if (edited.text.contains('\0'))
    co_return fail("INVALID_ARGS", "a text file cannot hold a NUL character; write binary data with bash");
  if (target.content && mixes_encodings(target.content->text, edited.text)) {
    co_return fail("FS_UNENCODABLE",
                   "{} was left as it is: it is not valid UTF-8 and its encoding is unknown, so only ASCII can be "
                   "added; convert it with iconv first",
                   target.path);
  }
  Result<std::string> bytes = encode_text(edited.text, target.content ? target.content->encoding : Encoding());
  if (!bytes) co_return fail("FS_UNENCODABLE", "{} was left as it is: {}", target.path, bytes.error().message);

  Result<FileInfo> saved =
      co_await attempt(files.fs.write(target.policy, target.path, std::move(*bytes), target.unchanged, call.stop));
  if (!saved && target.may_escalate && saved.error().code == "FS_SANDBOX_DENIED")
    saved.error().message += "\n" + denial_note(target.policy.mode);
  const FileInfo info = co_await std::move(saved);
  emit(call.agent.scope(), FileObserved{{call, info.path}, info.version});

  Change change{target.path, target.content ? "update" : "create", {}, std::move(edited.text), edited.replacements};
  if (target.content) change.before = std::move(target.content->text);
  call.meta = diff_meta(change.path, change.before.value_or(""), change.after);
  co_return change;
}

std::string render_change(const Change& change) {
  if (change.replacements > 1) return fmt::format("Updated {} in {} places.", change.path, change.replacements);
  return fmt::format("{} {}.", change.before ? "Updated" : "Created", change.path);
}

}  // namespace dsh
