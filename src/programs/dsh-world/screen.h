// What a person would see of a terminal's output, drawn by libvterm.
#pragma once

#include <deque>

#include "plugins/world/terminal_protocol.h"

struct VTerm;

namespace dsh::world {

class Screen {
 public:
  // `to_program` gets what is typed, and the terminal's answers to queries.
  Screen(ScreenSize size, std::function<void(std::string_view bytes)> to_program);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Only collects: drawing each line of a flood would cost far more than printing it does.
  void add(std::string_view bytes);
  void draw();

  void type(std::string_view text, bool submit);
  ScreenText read(const ReadTerminal& request);

 private:
  struct Callbacks;

  void skip_lines_that_would_be_lost();
  int64_t cursor_line() const;
  std::string row_text(int row) const;

  ScreenSize size_;
  std::function<void(std::string_view)> to_program_;
  VTerm* terminal_;
  std::string undrawn_;
  std::deque<std::string> scrollback_;
  int64_t forgotten_lines_ = 0;
  int64_t input_line_ = 0;  // The highest that the cursor has been on since the last input, counting forgotten lines.
  bool full_screen_ = false;
};

}  // namespace dsh::world
