// The write and edit tools.
#include "plugins/fs/file_change.h"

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

Task<Change> write(const FileTools& files, const WriteArgs& args, ToolCall& call) {
  Target target = co_await open_target<WriteIntent>(files, args.path, &args.escalation, call);
  Edited edited{target.content ? with_endings_of(target.content->text, args.content) : args.content};
  co_return co_await save_change(files, std::move(target), std::move(edited), call);
}

Task<Change> edit(const FileTools& files, const EditArgs& args, ToolCall& call) {
  Target target = co_await open_target<EditIntent>(files, args.path, &args.escalation, call);
  if (!target.content) co_return fail("FS_NOT_FOUND", "{} does not exist; use write to create it", target.path);
  Edited edited = co_await replace_text(target.content->text, args.old_string, args.new_string, args.replace_all);
  co_return co_await save_change(files, std::move(target), std::move(edited), call);
}

}  // namespace

Result<> add_change_tools(Context& ctx, Tools& tools, const FileTools& files) {
  DSH_TRY(tools.add(ctx, Tool<WriteArgs, Change>{"write", write_description, Concurrency::exclusive,
                                                 std::bind_front(write, files), render_change}));
  DSH_TRY(tools.add(ctx, Tool<EditArgs, Change>{"edit", edit_description, Concurrency::exclusive,
                                                std::bind_front(edit, files), render_change}));
  return {};
}

}  // namespace dsh
