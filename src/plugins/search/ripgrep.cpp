#include "plugins/search/ripgrep.h"

#include "base/os/file.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

constexpr size_t max_complaint_bytes = 1000;

Result<> apply(Context& ctx, const SearchConfig& config, Tools& tools, Subprocess& subprocess, Fs& fs,
               SpillStore& spill, SandboxPolicy& policies) {
  const auto& ripgrep = ctx.own<Ripgrep>(config, subprocess, fs, spill, policies);
  DSH_TRY(add_glob_tool(ctx, tools, ripgrep));
  return add_grep_tool(ctx, tools, ripgrep);
}

}  // namespace

bool SearchOutput::withholds(std::string_view found) const { return screen && screen(os::join_path(folder, found)); }

Task<SearchOutput> Ripgrep::search(ToolCall& call, std::string path, std::vector<std::string> options) const {
  const Policy policy = policies.for_session(call.session());
  const std::string root = path.empty() ? call.session().header().cwd : co_await path_argument(call, path);
  const std::optional<FileInfo> info = (co_await fs.stat(policy, {root}, call.stop)).at(0);
  if (!info) co_return fail("SEARCH_FAILED", "{} does not exist or is out of reach", root);
  if (info->type == FileType::other) co_return fail("SEARCH_FAILED", "{} is a FIFO, socket or device", root);

  // Globs match from where ripgrep runs.
  const bool is_folder = info->type == FileType::directory;
  SearchOutput output{is_folder ? root : os::parent_path(root)};
  if (auto* permissions = call.agent.context().find<Permissions>())
    output.screen = co_await permissions->screen_for(call);
  options.insert(options.begin(), {"rg", "--no-config", "--null", "--hidden"});
  options.insert(options.end(), {"--glob", "!{.git,.svn,.hg,.bzr,.jj,.sl}", "--", is_folder ? "." : root});

  std::string complaint;
  Canceller enough(call.stop);
  const auto collect = [&](OutputStream stream, std::string_view bytes) {
    if (stream == OutputStream::err) {
      complaint += bytes.substr(0, max_complaint_bytes - complaint.size());
    } else if (std::ssize(output.bytes) < config.raw_output_max_bytes) {
      output.bytes += bytes;
    } else {
      enough.cancel();
    }
  };
  const Result<ProcessExit> exit = co_await attempt(subprocess.run({.argv = std::move(options),
                                                                    .cwd = output.folder,
                                                                    .policy = policy,
                                                                    .timeout = Millis(config.timeout_ms),
                                                                    .on_output = collect,
                                                                    .stop = enough.token()}));
  if (call.stop.stop_requested()) co_return fail("SEARCH_ABORTED", "the search was cancelled");
  if (!exit && exit.error().code == "NOT_FOUND")
    co_return fail("SEARCH_FAILED", "{} (is ripgrep installed?)", exit.error().message);
  if (!exit) co_return Failed(exit.error());

  const bool met_unreadable = complaint.contains(" (os error ") && !complaint.contains("regex parse error");
  const bool refused = exit->exit_code == 2 && output.bytes.empty() && !met_unreadable;
  if (refused && !complaint.contains("No files were searched"))
    co_return fail("SEARCH_INVALID_PATTERN", "{}", text::trim(complaint));
  if (exit->timed_out) {
    output.caveat =
        fmt::format("The search timed out after {} ms, so this is incomplete; narrow the path.", config.timeout_ms);
  } else if (exit->aborted) {
    output.caveat = "The search stopped early because it found so much; narrow the pattern or the path.";
  } else if (!exit->signal.empty()) {
    co_return fail("SEARCH_FAILED", "ripgrep was killed by {}", exit->signal);
  } else if (met_unreadable) {
    output.caveat = "Some paths could not be searched: " + text::one_line(complaint, 200);
  }
  co_return output;
}

std::string Ripgrep::save_whole(const ToolCall& call, std::string_view list) const {
  const auto file = spill.create(call.agent.id(), call.name);
  return file && (*file)->append(list) ? fmt::format("All are listed in {}", (*file)->path())
                                       : "Narrow the search to see the rest.";
}

std::string ripgrep_glob(std::string_view glob) {
  if (glob.starts_with("./")) glob.remove_prefix(1);
  return (glob.starts_with('#') ? "\\" : "") + std::string(glob);
}

std::string path_line(const std::string& path) { return path.contains('\n') ? to_json_text(path) : path; }

std::string shown_path(const ToolCall& call, const SearchOutput& output, std::string_view found) {
  const std::string& cwd = call.session().header().cwd;
  if (found.starts_with("./")) found.remove_prefix(2);
  std::string path = os::join_path(
      output.folder.ends_with("/.") ? output.folder.substr(0, output.folder.size() - 2) : output.folder, found);
  return cwd != "/" && os::is_within(path, cwd) ? path.substr(cwd.size() + 1) : path;
}

Plugin tool_fs_search_plugin() { return define_plugin<apply>({.optional = true, .finds = {Permissions::key}}); }

}  // namespace dsh
