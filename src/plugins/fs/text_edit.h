// Changes to a file's text. The model sees and writes LF; the file keeps the line endings that it has.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace dsh {

struct Edited {
  std::string text;
  int replacements = 0;
};

// Bytes outside the changed part of each match stay as they are, and new lines end like their neighbours.
// Fails with INVALID_ARGS, FS_EDIT_NOT_FOUND or FS_AMBIGUOUS_EDIT.
Result<Edited> replace_text(std::string_view text, std::string_view old_string, std::string_view new_string,
                            bool every_match);

// Adds whole lines after line `after`, where 0 is the start. Fails with INVALID_ARGS past the end.
Result<Edited> insert_lines(std::string_view text, int64_t after, std::string_view lines);

// `content` with CRLF endings, if it has none and all lines of `old_text` have them.
std::string with_endings_of(std::string_view old_text, std::string_view content);

// For screens: the changed lines with three of context, as `{diffs: [{path, oldText, newText}]}`. Null if too long.
Json diff_meta(std::string_view path, std::string_view before, std::string_view after);

}  // namespace dsh
