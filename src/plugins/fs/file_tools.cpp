#include "plugins/fs/file_tools.h"

#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/llm/llm.h"

namespace dsh {

Result<DecodedText> decode_file(std::string_view path, std::string_view bytes) {
  Result<DecodedText> decoded = decode_text(bytes);
  if (!decoded) return fail("FS_NOT_TEXT", "{} is not text: {}", path, decoded.error().message);
  return decoded;
}

namespace {

Result<> apply(Context& ctx, const FileToolsConfig& config, Tools& tools, Fs& fs, SandboxPolicy& policies) {
  const auto& files = ctx.own<FileTools>(config, fs, policies);
  DSH_TRY(add_read_tool(ctx, tools, files));
  DSH_TRY(add_read_image_tool(ctx, tools, files));
  return add_change_tools(ctx, tools, files);
}

}  // namespace

Plugin tool_fs_plugin() { return define_plugin<apply>({.optional = true, .finds = {Attachments::key, Llm::key}}); }

}  // namespace dsh
