#include "programs/dsh-world/screen.h"

#include <utf8proc.h>
#include <vterm.h>

#include <algorithm>

#include "base/text.h"

namespace dsh::world {
namespace {

constexpr size_t max_undrawn_bytes = 4 << 20;

std::string line_of(std::span<const VTermScreenCell> cells) {
  while (!cells.empty() && cells.back().chars[0] == 0) cells = cells.first(cells.size() - 1);
  std::string line;
  for (const VTermScreenCell& cell : cells) {
    if (cell.chars[0] == UINT32_MAX) continue;  // The right half of a wide character.
    if (cell.chars[0] == 0) line += ' ';
    for (const uint32_t letter : cell.chars) {
      if (letter == 0) break;
      std::array<char, 4> bytes{};
      const auto count = utf8proc_encode_char(static_cast<int32_t>(letter), reinterpret_cast<uint8_t*>(bytes.data()));
      line.append(bytes.data(), static_cast<size_t>(count));
    }
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

VTermPos cursor_of(VTerm* terminal) {
  VTermPos cursor{};
  vterm_state_get_cursorpos(vterm_obtain_state(terminal), &cursor);
  return cursor;
}

}  // namespace

struct Screen::Callbacks {
  static int on_property(VTermProp property, VTermValue* value, void* screen) {
    if (property == VTERM_PROP_ALTSCREEN) static_cast<Screen*>(screen)->full_screen_ = value->boolean != 0;
    return 1;
  }

  // A program that moves up, as `clear` does, is about to draw there.
  static int on_cursor_moved(VTermPos /*to*/, VTermPos /*from*/, int /*visible*/, void* screen) {
    auto& self = *static_cast<Screen*>(screen);
    if (!self.full_screen_) self.input_line_ = std::min(self.input_line_, self.cursor_line());
    return 1;
  }

  static int on_line_scrolled_off(int columns, const VTermScreenCell* cells, void* screen) {
    auto& self = *static_cast<Screen*>(screen);
    self.scrollback_.push_back(line_of({cells, static_cast<size_t>(columns)}));
    if (std::ssize(self.scrollback_) > self.size_.scrollback_lines) {
      self.scrollback_.pop_front();
      ++self.forgotten_lines_;
    }
    return 1;
  }

  static void on_reply(const char* bytes, size_t count, void* screen) {
    static_cast<Screen*>(screen)->to_program_({bytes, count});
  }
};

Screen::Screen(ScreenSize size, std::function<void(std::string_view)> to_program)
    : size_(size), to_program_(std::move(to_program)), terminal_(vterm_new(size.rows, size.columns)) {
  static constexpr VTermScreenCallbacks callbacks{.movecursor = Callbacks::on_cursor_moved,
                                                  .settermprop = Callbacks::on_property,
                                                  .sb_pushline = Callbacks::on_line_scrolled_off};
  vterm_set_utf8(terminal_, 1);
  vterm_output_set_callback(terminal_, Callbacks::on_reply, this);
  VTermScreen* screen = vterm_obtain_screen(terminal_);
  vterm_screen_set_callbacks(screen, &callbacks, this);
  vterm_screen_enable_altscreen(screen, 1);
  vterm_screen_reset(screen, 1);
}

Screen::~Screen() { vterm_free(terminal_); }

void Screen::add(std::string_view bytes) {
  undrawn_ += bytes;
  if (undrawn_.size() < max_undrawn_bytes) return;
  skip_lines_that_would_be_lost();
  if (undrawn_.size() > max_undrawn_bytes / 2) draw();
}

// Scrolling is what costs. So of the lines that no scrollback would keep, only those that may switch a mode are drawn,
// all on one row.
void Screen::skip_lines_that_would_be_lost() {
  size_t cut = undrawn_.size();
  for (int kept = 0; kept <= size_.scrollback_lines + 2 * size_.rows; ++kept) {
    cut = cut == 0 ? std::string::npos : undrawn_.rfind('\n', cut - 1);
    if (cut == std::string::npos) return;
  }
  std::string_view lost = std::string_view(undrawn_).substr(0, cut);
  for (bool first = true; !lost.empty(); first = false) {
    // The first may finish an escape sequence.
    const std::string_view line = text::take_until(lost, '\n');
    if (first || line.contains("\x1b[?")) vterm_input_write(terminal_, line.data(), line.size());
  }
  undrawn_.erase(0, cut);
}

void Screen::draw() {
  skip_lines_that_would_be_lost();
  // libvterm puts each run of text on the stack, and joins a split character only in some of its states.
  std::string_view rest = text::whole_characters(undrawn_);
  const size_t drawn = rest.size();
  while (!rest.empty()) {
    const std::string_view piece = rest.substr(0, std::max<size_t>(text::head(rest, 16 << 10).size(), 1));
    vterm_input_write(terminal_, piece.data(), piece.size());
    rest.remove_prefix(piece.size());
  }
  undrawn_.erase(0, drawn);
}

int64_t Screen::cursor_line() const { return forgotten_lines_ + std::ssize(scrollback_) + cursor_of(terminal_).row; }

void Screen::type(std::string_view text, bool submit) {
  draw();
  if (!full_screen_) input_line_ = cursor_line();
  to_program_(text::replace_all(text, "\r\n", "\n"));
  if (submit) vterm_keyboard_key(terminal_, VTERM_KEY_ENTER, VTERM_MOD_NONE);
}

std::string Screen::row_text(int row) const {
  std::vector<VTermScreenCell> cells(static_cast<size_t>(size_.columns));
  for (int column = 0; VTermScreenCell & cell : cells)
    vterm_screen_get_cell(vterm_obtain_screen(terminal_), {row, column++}, &cell);
  return line_of(cells);
}

ScreenText Screen::read(const ReadTerminal& request) {
  draw();
  std::vector<std::string> rows;
  rows.reserve(static_cast<size_t>(size_.rows));
  for (int row = 0; row < size_.rows; ++row) rows.push_back(row_text(row));
  while (!rows.empty() && rows.back().empty()) rows.pop_back();
  std::vector<std::string_view> lines(scrollback_.begin(), scrollback_.end());
  lines.insert(lines.end(), rows.begin(), rows.end());

  const int64_t total = std::ssize(lines);
  const int64_t end = std::max<int64_t>(total - request.offset, 0);
  int64_t wanted = full_screen_ ? std::ssize(scrollback_) : input_line_ - forgotten_lines_;
  if (request.count) wanted = std::max<int64_t>(end - *request.count, 0);

  int64_t begin = end;
  for (int64_t room = request.max_bytes; begin > std::max<int64_t>(wanted, 0); --begin) {
    room -= std::ssize(lines[static_cast<size_t>(begin - 1)]) + 1;
    if (room < 0) break;
  }
  const VTermPos cursor = cursor_of(terminal_);
  return {text::clean(text::join(std::vector<std::string>(lines.begin() + begin, lines.begin() + end), "\n")),
          total,
          total - end,
          total - begin,
          begin > wanted,
          full_screen_ ? fmt::format("row {}, column {}", cursor.row + 1, cursor.col + 1) : ""};
}

}  // namespace dsh::world
