// What is known of a terminal's screen outside the world that draws it.
#pragma once

#include "plugins/subprocess/subprocess.h"

namespace dsh {

struct ScreenSize {
  int rows = 40;
  int columns = 160;
  int scrollback_lines = 2000;

  void describe(Fields& fields) {
    fields.optional("rows", rows, "The screen's height.").between(2, 500);
    fields.optional("cols", columns, "The screen's width.").between(10, 1000);
    fields.optional("scrollbackLines", scrollback_lines, "Lines kept above the screen.").between(0, 100'000);
  }
};

// Some of the kept lines: the scrollback, then the screen.
struct ScreenText {
  std::string text;
  int64_t total_lines = 0;
  int64_t line_begin = 0;  // Counted back from the newest.
  int64_t line_end = 0;
  bool truncated = false;  // Earlier lines that were asked for are missing.
  std::string cursor;      // Where it is, under a full-screen program.

  void describe(Fields& fields) {
    fields.required("text", text);
    fields.required("totalLines", total_lines);
    fields.required("lineBegin", line_begin);
    fields.required("lineEnd", line_end);
    fields.required("truncated", truncated);
    fields.sparse("cursor", cursor);
  }
};

}  // namespace dsh
