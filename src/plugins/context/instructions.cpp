// AGENTS.md and CLAUDE.md: the user's own, the project's down to the workspace, and a subfolder's once it is touched.
#include <ranges>
#include <set>

#include "base/os/file.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/context/logged_context.h"
#include "plugins/context/text_files.h"
#include "plugins/fs/events.h"

namespace dsh {
namespace {

using Words = std::vector<std::string>;

constexpr double part_of_window = 0.25;

struct Config {
  Words root_markers{".git"};
  int max_bytes = 64 << 10;
  Words names{"AGENTS.md", "CLAUDE.md"};
  Words local_names{"AGENTS.local.md", "CLAUDE.local.md"};

  void describe(Fields& fields) {
    fields.optional("projectRootMarkers", root_markers, "What marks a project's top folder.");
    fields.optional("maxBytes", max_bytes, "For all files together. The nearest ones get theirs first.").at_least(1);
    fields.optional("instructionFileCandidates", names, "The files to look for in each folder.");
    fields.optional("localInstructionFileCandidates", local_names, "Those that come after them.");
  }
};

struct Found {
  std::string path;
  std::string heading;
  std::string_view text;
  std::shared_ptr<const std::string> owner;
};

class Instructions {
 public:
  Instructions(Context& ctx, const Config& config, TextFiles& files, const Launch& launch)
      : config_(config), files_(files), launch_(launch), states_(ctx) {}

  void observe(const FileObserved& observed) {
    if (!observed.version.empty()) states_[observed.call.agent].touched.insert(os::parent_path(observed.path));
  }

  Task<Notes> notes(const NoteRequest& request) {
    std::vector<Found> found;
    co_await look(request, launch_.home + "/AGENTS.md", "The user's instructions for all projects.", found);
    for (const std::string& folder : folders_for(request)) {
      for (const Words* names : {&config_.names, &config_.local_names}) {
        for (const std::string& name : *names) {
          co_await look(request, os::join_path(folder, name),
                        "Instructions for work in this file's folder. Those of a deeper folder win, and the user's "
                        "requests win over all.",
                        found);
        }
      }
    }
    Notes notes;
    const size_t limit = request.window.bytes(part_of_window, static_cast<size_t>(config_.max_bytes));
    size_t room = limit;
    for (const auto& file : std::views::reverse(found)) {
      const std::string_view kept = text::head(file.text, room);
      room -= kept.size();
      std::string text = fmt::format("{}\n\n{}", file.heading, kept);
      if (kept.size() < file.text.size()) {
        files_.skip("the end of " + file.path,
                    fmt::format("instructions are limited to {} bytes in all ({})", limit,
                                std::cmp_less(limit, config_.max_bytes) ? "a quarter of the model's window"
                                                                        : "maxBytes of the row agent-instructions"));
        text += "\n[Cut short. Read the file for the rest.]";
      }
      notes.emplace(notes.begin(), file.path, std::move(text));
    }
    co_return notes;
  }

 private:
  struct State {
    std::string root;
    std::set<std::string> touched;  // Since the last step.
  };

  // Each before those below it. A subfolder stays for as long as its note does, so a compaction forgets it.
  std::set<std::string> folders_for(const NoteRequest& request) {
    State& state = states_[request.agent];
    const std::string& cwd = request.agent.session().header().cwd;
    if (request.starts_turn || state.root.empty()) state.root = project_root(cwd, config_.root_markers);
    std::set<std::string> ends = std::exchange(state.touched, {});
    ends.insert(cwd);
    for (const std::string& path : request.in_sight) ends.insert(os::parent_path(path));

    std::set<std::string> folders{state.root};
    for (std::string folder : ends) {
      while (os::is_within(folder, state.root) && !os::is_within(folder, launch_.home) && folders.insert(folder).second)
        folder = os::parent_path(folder);
    }
    return folders;
  }

  Task<> look(const NoteRequest& request, std::string path, std::string_view heading, std::vector<Found>& found) {
    auto content = co_await files_.read(request.agent, path, request.stop);
    const std::string_view text = content ? text::trim(*content) : "";
    // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    const auto is_twin = [&](const Found& other) {
      return other.text == text && os::parent_path(other.path) == os::parent_path(path);
    };
    if (text.empty() || std::ranges::any_of(found, is_twin)) co_return;
    found.push_back({std::move(path), std::string(heading), text, std::move(content)});
  }

  const Config& config_;
  TextFiles& files_;
  const Launch& launch_;
  PerAgent<State> states_;
};

Result<> apply(Context& ctx, const Config& config, LoggedContext& context, TextFiles& files, Launch& launch) {
  auto& instructions = ctx.own<Instructions>(ctx, config, files, launch);
  ctx.on<FileObserved>(std::bind_front(&Instructions::observe, &instructions));
  DSH_TRY(context.add(ctx, "agent-instructions",
                      {Refresh::each_step, std::bind_front(&Instructions::notes, &instructions),
                       "These instructions were removed, and no longer apply."}));
  return {};
}

}  // namespace

Plugin agent_instructions_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
