#include "plugins/fs/file_tools.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"

namespace dsh {

Result<std::string> path_argument(const ToolCall& call, std::string_view path) {
  if (text::trim(path).empty() || path.contains('\0'))
    return fail("INVALID_ARGS", "the path is empty or holds a NUL character");
  // Taken literally, it would make a folder named ~, which someone would later try to remove.
  if (std::string expanded = os::expand_home(path); expanded != path) return expanded;
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  return os::join_path(call.session().header().cwd, path);
}

namespace {

Result<> apply(Context& ctx, const FileToolsConfig& config, Tools& tools, Fs& fs, SandboxPolicy& policies) {
  const auto& files = ctx.own<FileTools>(config, fs, policies);
  DSH_TRY(add_read_tool(ctx, tools, files));
  return add_change_tools(ctx, tools, files);
}

}  // namespace

Plugin tool_fs_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
