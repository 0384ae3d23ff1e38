// Some lines of a text file, as every tool that shows one reads them.
#pragma once

#include "plugins/fs/file_tools.h"

namespace dsh {

struct NumberedLine {
  int64_t number = 0;
  std::string text;

  void describe(Fields& fields) {
    fields.required("number", number);
    fields.required("text", text);
  }
};

struct Excerpt {
  std::string path;
  int64_t offset = 1;
  std::vector<NumberedLine> lines;
  std::optional<int64_t> total_lines;  // Not counted in a huge file.
  std::string encoding;                // Empty for UTF-8.

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("offset", offset);
    fields.required("lines", lines);
    fields.optional("totalLines", total_lines);
    fields.sparse("encoding", encoding);
  }
};

// Counts as having read the file. `offset` is the first line's number.
Task<Excerpt> read_excerpt(const FileTools& files, std::string named, int64_t offset, std::optional<int> limit,
                           ToolCall& call);

}  // namespace dsh
