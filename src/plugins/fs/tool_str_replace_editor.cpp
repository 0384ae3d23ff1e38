// One tool that views, creates and edits files, on the same code as read, write and edit.
#include <algorithm>

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/fs/excerpt.h"
#include "plugins/fs/file_change.h"
#include "plugins/subprocess/subprocess.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

struct Config {
  int max_output_bytes = 16'000;
  std::string description =
      "View, create and edit text files. `view` shows a file with line numbers, or a folder two levels deep. `create` "
      "makes a new file. `str_replace` replaces old_str, which must match exactly and in one place only. `insert` adds "
      "lines. View a file before you change it.";

  void describe(Fields& fields) {
    fields.optional("maxOutputChars", max_output_bytes, "Bytes of text in one view.").at_least(1);
    fields.optional("description", description, "The tool's description for the model.");
  }
};

enum class Action : uint8_t { view, create, str_replace, insert };
constexpr auto names_of(Action /*tag*/) {
  return std::to_array<std::string_view>({"view", "create", "str_replace", "insert"});
}

struct Args {
  Action action = Action::view;
  std::string path;
  std::optional<std::string> file_text;
  std::optional<std::string> old_text;
  std::optional<std::string> new_text;
  std::optional<int64_t> insert_line;
  std::vector<int> view_range;

  void describe(Fields& fields) {
    fields.required("command", action);
    fields.required("path", path);
    fields.optional("file_text", file_text, "For create.");
    fields.optional("old_str", old_text, "For str_replace.");
    fields.optional("new_str", new_text, "For str_replace, where none deletes; and for insert.");
    fields.optional("insert_line", insert_line, "For insert: the line to add after; 0 is the start.").at_least(0);
    fields.sparse("view_range", view_range, "For view: the first and last line; -1 is the end.");
  }
};

struct Answer {
  std::string text;

  void describe(Fields& fields) { fields.required("text", text); }
};

struct Editor {
  FileTools files;
  Subprocess& subprocess;

  Task<std::string> view_folder(std::string path, ToolCall& call) const {
    const auto max_bytes = static_cast<size_t>(files.config.max_read_bytes);
    std::string listing;
    std::string complaints;
    Canceller enough(call.stop);
    const auto collect = [&](OutputStream stream, std::string_view bytes) {
      std::string& kept = stream == OutputStream::out ? listing : complaints;
      if (kept.size() <= max_bytes) kept += bytes;
      if (listing.size() > max_bytes) enough.cancel();
    };
    const ProcessExit exit = co_await subprocess.run(
        {.argv = {"find",         ".",  "-mindepth", "1",           "-maxdepth", "2",      "-name", ".*",
                  "-prune",       "-o", "-type",     "d",           "-printf",   "%P/\\n", "(",     "-name",
                  "node_modules", "-o", "-name",     "__pycache__", ")",         "-prune", "-o",    "!",
                  "-type",        "d",  "-printf",   "%P\\n"},
         .cwd = path,
         .policy = files.policies.for_session(call.session()),
         .on_output = collect,
         .stop = enough.token()});
    if (call.stop.stop_requested()) co_return aborted();
    const bool cut = listing.size() > max_bytes || exit.timed_out;
    std::vector<std::string> names;
    for (std::string_view rest = text::head(listing, max_bytes); rest.contains('\n');)
      names.emplace_back(text::take_until(rest, '\n'));
    std::ranges::sort(names);
    if (cut) names.emplace_back("(There is more. View a folder further down.)");
    if (!complaints.empty()) names.push_back(text::one_line(complaints, 300));
    co_return fmt::format("In {}, two levels deep and without hidden entries:\n{}", path, text::join(names, "\n"));
  }

  Task<std::string> view(const Args& args, ToolCall& call) const {
    const std::vector<int> range = args.view_range.empty() ? std::vector{1, -1} : args.view_range;
    if (range.size() != 2 || range[0] < 1 || (range[1] != -1 && range[1] < range[0]))
      co_return fail("INVALID_ARGS", "view_range is the first line, from 1, and the last line or -1");
    const auto limit = range[1] == -1 ? std::nullopt : std::optional(range[1] - range[0] + 1);
    Result<Excerpt> read = co_await attempt(read_excerpt(files, args.path, range[0], limit, call));
    if (!read && read.error().code == "FS_NOT_REGULAR_FILE") {
      const std::string path = co_await path_argument(call, args.path);
      const auto info = co_await files.fs.stat(files.policies.for_session(call.session()), {path}, call.stop);
      if (info.at(0) && info[0]->type == FileType::directory) co_return co_await view_folder(path, call);
    }
    const Excerpt excerpt = co_await std::move(read);
    std::string text = excerpt.encoding.empty() ? "" : fmt::format("(Encoding: {}.)\n", excerpt.encoding);
    for (const NumberedLine& line : excerpt.lines) text += fmt::format("{:6}\t{}\n", line.number, line.text);
    const int64_t last = excerpt.offset + std::ssize(excerpt.lines) - 1;
    if (excerpt.total_lines == last) co_return text + fmt::format("(End of file: {} lines.)", last);
    co_return text + fmt::format("(The file goes on. Continue with view_range [{}, -1].)", last + 1);
  }

  Task<Change> create(const Args& args, ToolCall& call) const {
    if (!args.file_text) co_return fail("INVALID_ARGS", "create needs file_text");
    Result<Target> target = co_await attempt(open_target<WriteIntent>(files, args.path, nullptr, call));
    if (target ? target->content.has_value() : target.error().code == "FS_NOT_OBSERVED")
      co_return fail("FS_ALREADY_EXISTS", "{} exists, and create replaces nothing; use str_replace", args.path);
    co_return co_await save_change(files, co_await std::move(target), {*args.file_text}, call);
  }

  Task<Change> change(const Args& args, ToolCall& call) const {
    const bool inserts = args.action == Action::insert;
    if (inserts && !(args.insert_line && args.new_text))
      co_return fail("INVALID_ARGS", "insert needs insert_line and new_str");
    if (!inserts && !args.old_text) co_return fail("INVALID_ARGS", "str_replace needs old_str");
    Target target = co_await open_target<EditIntent>(files, args.path, nullptr, call);
    if (!target.content) co_return fail("FS_NOT_FOUND", "{} does not exist; use create", target.path);
    const std::string& before = target.content->text;
    Edited edited = co_await (inserts ? insert_lines(before, *args.insert_line, *args.new_text)
                                      : replace_text(before, *args.old_text, args.new_text.value_or(""), false));
    co_return co_await save_change(files, std::move(target), std::move(edited), call);
  }

  Task<Answer> run(const Args& args, ToolCall& call) const {
    if (args.action == Action::view) co_return {co_await view(args, call)};
    if (args.action == Action::create) co_return {render_change(co_await create(args, call))};
    co_return {render_change(co_await change(args, call))};
  }
};

Result<> apply(Context& ctx, const Config& config, Tools& tools, Fs& fs, Subprocess& subprocess,
               SandboxPolicy& policies) {
  auto& limits = ctx.own<FileToolsConfig>();
  limits.max_read_bytes = config.max_output_bytes;
  const auto& editor = ctx.own<Editor>(FileTools{limits, fs, policies}, subprocess);
  DSH_TRY(tools.add(ctx, Tool<Args, Answer>{"str_replace_editor", config.description, Concurrency::exclusive,
                                            std::bind_front(&Editor::run, &editor), &Answer::text}));
  return {};
}

}  // namespace

Plugin tool_str_replace_editor_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
