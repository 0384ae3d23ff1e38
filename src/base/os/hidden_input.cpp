#include "base/os/hidden_input.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/os/system.h"

namespace dsh::os {

Task<std::string> read_hidden_line(std::string prompt, Stop stop) {
  termios usual{};
  if (tcgetattr(STDIN_FILENO, &usual) != 0) co_return errno_error("the terminal");
  termios hidden = usual;
  hidden.c_lflag = (usual.c_lflag | ICANON) & ~tcflag_t{ECHO};
  if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden) != 0) co_return errno_error("the terminal");
  // Flushing keeps the rest of a paste from reaching the shell.
  const Finally restore([&] {
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
    write_stderr("\n");
  });
  write_stderr(prompt);
  std::string line;
  co_await blocking([&] -> Result<> {
    const Fd input(dup(STDIN_FILENO));
    for (pollfd readable{input.get(), POLLIN, 0}; !stop.stop_requested();) {
      if (poll(&readable, 1, 50) > 0 && input.read_available(line) != Input::none_yet) return {};
    }
    return aborted();
  });
  co_return line;
}

}  // namespace dsh::os
