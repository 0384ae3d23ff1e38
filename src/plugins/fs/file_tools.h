// What the read, read_image, write and edit tools share.
#pragma once

#include "base/encoding.h"
#include "plugins/fs/fs.h"
#include "plugins/sandbox/policy.h"
#include "plugins/tools/tools.h"

namespace dsh {

struct FileToolsConfig {
  int read_limit = 2000;
  int max_line_length = 2000;
  int max_read_bytes = 50 << 10;

  void describe(Fields& fields) {
    fields.optional("readLimit", read_limit, "The most lines in one read.").at_least(1);
    fields.optional("readMaxLineLength", max_line_length, "In characters.").at_least(1);
    fields.optional("readMaxBytes", max_read_bytes).at_least(1);
  }
};

struct FileTools {
  // Larger files are read in pieces, and cannot be edited.
  static constexpr size_t max_whole_file_bytes = 16 << 20;

  const FileToolsConfig& config;
  Fs& fs;
  SandboxPolicy& policies;
};

// Fails with FS_NOT_TEXT, naming `path`.
Result<DecodedText> decode_file(std::string_view path, std::string_view bytes);

Result<> add_read_tool(Context& ctx, Tools& tools, const FileTools& files);
Result<> add_read_image_tool(Context& ctx, Tools& tools, const FileTools& files);
Result<> add_change_tools(Context& ctx, Tools& tools, const FileTools& files);

}  // namespace dsh
