// The write and edit tools.
#include <algorithm>

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/text.h"
#include "kernel/events.h"
#include "plugins/fs/events.h"
#include "plugins/fs/file_tools.h"
#include "plugins/fs/text_edit.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

constexpr const char* write_description =
    "Create a file, with any missing folders, or replace all of one that you have read. To change part of a file, use "
    "edit.";
constexpr const char* edit_description =
    "Replace exact text in a file that you have read. old_string must match in one place only, indentation included "
    "and line numbers left out. The file keeps its encoding and line endings.";

struct WriteArgs {
  std::string path;
  std::string content;
  Escalation escalation;

  void describe(Fields& fields) {
    fields.required("file_path", path);
    fields.required("content", content);
    escalation.describe(fields);
  }
};

struct EditArgs {
  std::string path;
  std::string old_string;
  std::string new_string;
  bool replace_all = false;
  Escalation escalation;

  void describe(Fields& fields) {
    fields.required("file_path", path);
    fields.required("old_string", old_string);
    fields.required("new_string", new_string);
    fields.sparse("replace_all", replace_all, "Replace every match.");
    escalation.describe(fields);
  }
};

struct Change {
  std::string path;
  std::string operation;  // create or update
  std::optional<std::string> before;
  std::string after;
  int replacements = 0;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("operation", operation);
    fields.optional("before", before);
    fields.required("after", after);
    fields.sparse("replacements", replacements);
  }
};

// A file that is about to be changed, as it is now.
struct Target {
  Policy policy;
  std::string path;
  Precondition unchanged{Precondition::Kind::absent};
  std::optional<DecodedText> content;  // Empty if it does not exist.
};

template <class Intent>
Task<Target> open_target(const FileTools& files, std::string named, const Escalation& escalation, ToolCall& call) {
  const std::string path = co_await path_argument(call, named);
  if (path.ends_with('/')) co_return fail("INVALID_ARGS", "{} names a folder, not a file", path);
  Target target{co_await files.policies.for_call(call, escalation), path};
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

// New characters would go in as UTF-8, among bytes that are something else.
bool mixes_encodings(std::string_view before, std::string_view after) {
  const auto is_not_ascii = [](unsigned char byte) { return byte >= 0x80; };
  return !text::is_clean(after) &&
         std::ranges::count_if(after, is_not_ascii) > std::ranges::count_if(before, is_not_ascii);
}

Task<Change> save(const FileTools& files, Target target, Edited edited, ToolCall& call) {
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
  if (!saved && saved.error().code == "FS_SANDBOX_DENIED")
    saved.error().message += "\n" + denial_note(target.policy.mode);
  const FileInfo info = co_await std::move(saved);
  emit(call.agent.scope(), FileObserved{{call, info.path}, info.version});

  Change change{target.path, target.content ? "update" : "create", {}, std::move(edited.text), edited.replacements};
  if (target.content) change.before = std::move(target.content->text);
  call.meta = diff_meta(change.path, change.before.value_or(""), change.after);
  co_return change;
}

Task<Change> write(const FileTools& files, const WriteArgs& args, ToolCall& call) {
  Target target = co_await open_target<WriteIntent>(files, args.path, args.escalation, call);
  Edited edited{target.content ? with_endings_of(target.content->text, args.content) : args.content};
  co_return co_await save(files, std::move(target), std::move(edited), call);
}

Task<Change> edit(const FileTools& files, const EditArgs& args, ToolCall& call) {
  Target target = co_await open_target<EditIntent>(files, args.path, args.escalation, call);
  if (!target.content) co_return fail("FS_NOT_FOUND", "{} does not exist; use write to create it", target.path);
  Edited edited = co_await replace_text(target.content->text, args.old_string, args.new_string, args.replace_all);
  co_return co_await save(files, std::move(target), std::move(edited), call);
}

std::string render(const Change& change) {
  if (change.replacements > 1) return fmt::format("Updated {} in {} places.", change.path, change.replacements);
  return fmt::format("{} {}.", change.before ? "Updated" : "Created", change.path);
}

}  // namespace

Result<> add_change_tools(Context& ctx, Tools& tools, const FileTools& files) {
  DSH_TRY(tools.add(ctx, Tool<WriteArgs, Change>{"write", write_description, Concurrency::exclusive,
                                                 std::bind_front(write, files), render}));
  DSH_TRY(tools.add(ctx, Tool<EditArgs, Change>{"edit", edit_description, Concurrency::exclusive,
                                                std::bind_front(edit, files), render}));
  return {};
}

}  // namespace dsh
