// Notes that outlast a session: one Markdown file for the user and one for each project, kept by the `memory` tool.
#include "base/encoding.h"
#include "base/os/file.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/context/logged_context.h"
#include "plugins/context/text_files.h"
#include "plugins/sandbox/policy.h"
#include "plugins/settings/settings.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr double part_of_window = 0.125;  // For each file.

struct Config {
  bool enabled = false;
  int max_bytes = 16 << 10;

  void describe(Fields& fields) {
    fields.optional("enabled", enabled, "Read when the program starts.");
    fields.optional("maxBytes", max_bytes, "The size to which the agent may grow each file.")
        .between(1, TextFiles::max_file_bytes);
  }
};

enum class Shelf : uint8_t { user, project };
constexpr auto names_of(Shelf /*tag*/) { return std::to_array<std::string_view>({"user", "project"}); }

struct Args {
  Shelf scope = Shelf::project;
  std::string text;
  std::string old_text;

  void describe(Fields& fields) {
    fields.required("scope", scope, "user: true in every project.");
    fields.required("text", text, "Markdown to append, or to put in place of old_text. Empty deletes old_text.");
    fields.sparse("old_text", old_text, "Must occur exactly once.");
  }
};

struct Saved {
  std::string path;
  int64_t bytes = 0;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("bytes", bytes);
  }
};

Result<std::string> changed(std::string notes, const Args& args) {
  if (args.old_text.empty()) {
    if (text::trim(args.text).empty()) return fail("INVALID_ARGS", "there is nothing to add");
    return fmt::format("{}{}{}\n", notes, notes.empty() || notes.ends_with('\n') ? "" : "\n", text::trim(args.text));
  }
  const size_t at = notes.find(args.old_text);
  if (at == std::string::npos)
    return fail("FS_EDIT_NOT_FOUND", "old_text is not in the notes, which are now:\n{}", notes);
  if (notes.rfind(args.old_text) != at)
    return fail("FS_AMBIGUOUS_EDIT", "old_text occurs more than once; give more of it");
  return notes.replace(at, args.old_text.size(), args.text);
}

struct Memory {
  Config config;
  TextFiles& files;
  SandboxPolicy& policies;
  const Launch& launch;

  std::string path_of(Shelf shelf, const Agent& agent) const {
    if (shelf == Shelf::user) return launch.home + "/memory/user.md";
    // The folder's own path, not a flattened one, which two projects could share.
    return fmt::format("{}/memory/projects{}/MEMORY.md", launch.home, project_root(agent.session().header().cwd));
  }

  Task<Notes> notes(const NoteRequest& request) const {
    Notes all;
    for (const Shelf shelf : {Shelf::user, Shelf::project}) {
      const std::string path = path_of(shelf, request.agent);
      const auto text = co_await files.read(request.agent, path, request.stop);
      if (!text || text::trim(*text).empty()) continue;
      const std::string_view kept = text::head(*text, request.window.bytes(part_of_window, text->size()));
      const bool is_cut = kept.size() < text->size();
      if (is_cut) files.skip("the end of " + path, "notes are limited to an eighth of the model's window");
      all.emplace_back(fmt::format("{} memory", name_of(shelf)),
                       fmt::format("Notes from earlier sessions. They may be out of date.\n\n{}{}", text::trim(kept),
                                   is_cut ? "\n[Cut short, for lack of room.]" : ""));
    }
    co_return all;
  }

  Task<Saved> save(const Args& args, ToolCall& call) const {
    if (policies.for_session(call.session()).mode == SandboxMode::read_only)
      co_return fail("FS_SANDBOX_DENIED", "notes cannot be changed while the session is read-only");
    Saved saved{path_of(args.scope, call.agent)};
    co_await blocking([&] -> Result<> {
      saved.bytes = DSH_TRY(rewrite(saved.path, args));
      return {};
    });
    co_return saved;
  }

  Result<int64_t> rewrite(const std::string& path, const Args& args) const {
    DSH_TRY(os::make_private_directories(os::parent_path(path)));
    const os::Fd lock = DSH_TRY(os::lock_directory(os::parent_path(path)));
    const Result<os::FileStatus> before = os::status(path);
    const std::string bytes = before ? DSH_TRY(os::read_file(path, TextFiles::max_file_bytes)) : "";
    const DecodedText old = DSH_TRY(decode_text(bytes));
    std::string notes = DSH_TRY(changed(text::replace_all(old.text, "\r\n", "\n"), args));
    if (std::ssize(notes) > config.max_bytes && notes.size() > old.text.size())
      return fail("TOO_LARGE", "the notes would grow past {} bytes; shorten or delete some first", config.max_bytes);
    if (old.text.contains("\r\n")) notes = text::replace_all(notes, "\n", "\r\n");
    const auto untouched = [&](const std::optional<os::FileStatus>& now) -> Result<> {
      if ((now ? now->version : "") == (before ? before->version : "")) return {};
      return fail("FS_STALE_VERSION", "someone else has just changed the notes; try again");
    };
    return DSH_TRY(os::save_file(path, DSH_TRY(encode_text(notes, old.encoding)), untouched)).size;
  }

  Task<std::string> show(CommandCall& call) const {
    std::string listing =
        config.enabled ? "" : "Memory is off. To turn it on, put `memory: {enabled: true}` in settings.yaml.\n";
    for (const Shelf shelf : {Shelf::user, Shelf::project}) {
      const std::string path = path_of(shelf, call.agent);
      const auto text = co_await files.read(call.agent, path, call.stop);
      listing += fmt::format("{}:\n{}\n\n", path, text ? text::trim(*text) : "(no notes)");
    }
    co_return std::string(text::trim(listing));
  }
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings, Tools& tools, LoggedContext& context,
               TextFiles& files, SandboxPolicy& policies, Commands& commands, Launch& launch) {
  const auto& memory =
      ctx.own<Memory>(*DSH_TRY(Setting<Config>::bind(ctx, settings, "memory")).get(), files, policies, launch);
  DSH_TRY(
      commands.add(ctx, "memory",
                   {"Show the agent's lasting notes, and their files.", "", std::bind_front(&Memory::show, &memory)}));
  if (!memory.config.enabled) return {};
  DSH_TRY(context.add(ctx, "memory",
                      {Refresh::each_turn, std::bind_front(&Memory::notes, &memory), "These notes were deleted."}));
  DSH_TRY(tools.add(
      ctx, Tool<Args, Saved>{
               .name = "memory",
               .description =
                   "Add to, correct or delete the notes that your later sessions start with. Keep what will still "
                   "matter and is not "
                   "in the repository: the user's preferences, and facts that were hard to find. Never keep secrets.",
               .run = std::bind_front(&Memory::save, &memory),
               .render = [](const Saved& saved) {
                 return fmt::format("Saved. The notes now have {} bytes.", saved.bytes);
               }}));
  return {};
}

}  // namespace

Plugin memory_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
