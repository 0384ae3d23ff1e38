// Runs ripgrep in the execution world, for the glob and grep tools.
#pragma once

#include "plugins/fs/fs.h"
#include "plugins/permissions/permissions.h"
#include "plugins/sandbox/policy.h"
#include "plugins/spill/spill.h"
#include "plugins/subprocess/subprocess.h"
#include "plugins/tools/tools.h"

namespace dsh {

struct SearchConfig {
  int glob_max_results = 100;
  int grep_max_matches = 250;
  int grep_max_line_bytes = 2000;
  int raw_output_max_bytes = 20'000'000;
  int timeout_ms = 30'000;

  void describe(Fields& fields) {
    fields.optional("globMaxResults", glob_max_results).at_least(1);
    fields.optional("grepMaxMatches", grep_max_matches).at_least(1);
    fields.optional("grepMaxLineBytes", grep_max_line_bytes).at_least(1);
    fields.optional("rawOutputMaxBytes", raw_output_max_bytes, "The search stops after finding this much.").at_least(1);
    fields.optional("timeoutMs", timeout_ms).at_least(1);
  }
};

struct SearchOutput {
  std::string folder;  // The paths in `bytes` are relative to it.
  std::string bytes;
  std::string caveat;  // Why the search is incomplete, if it is.
  Permissions::Screen screen;

  // Whether a permission rule keeps this path of ripgrep's from the model.
  bool withholds(std::string_view found) const;
};

struct Ripgrep {
  const SearchConfig& config;
  Subprocess& subprocess;
  Fs& fs;
  SpillStore& spill;
  SandboxPolicy& policies;

  // `path` is a folder or a file, and defaults to the workspace. Failures have SEARCH_ codes.
  Task<SearchOutput> search(ToolCall& call, std::string path, std::vector<std::string> options) const;
  // Saves a list that is too long to show, and returns a sentence that says where.
  std::string save_whole(const ToolCall& call, std::string_view list) const;
};

// A model's glob as ripgrep takes it, where ./ is written / and a leading # starts a comment.
std::string ripgrep_glob(std::string_view glob);

// A path on one line: quoted, if it holds a line break.
std::string path_line(const std::string& path);

// A path from ripgrep's output, relative to the workspace if it lies there.
std::string shown_path(const ToolCall& call, const SearchOutput& output, std::string_view found);

Result<> add_glob_tool(Context& ctx, Tools& tools, const Ripgrep& ripgrep);
Result<> add_grep_tool(Context& ctx, Tools& tools, const Ripgrep& ripgrep);

}  // namespace dsh
