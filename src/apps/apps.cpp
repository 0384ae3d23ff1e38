#include "apps/apps.h"

#include "base/os/system.h"
#include "base/text.h"

namespace dsh {

void tell_user(std::string_view message) { os::write_stderr(fmt::format("dsh: {}\n", text::printable(message))); }

Result<> print_text(std::string_view text) {
  return os::write_stdout(os::stdout_is_terminal() ? text::printable(text) : text::clean(text));
}

}  // namespace dsh
