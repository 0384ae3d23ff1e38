#include "plugins/credentials/dotenv.h"

#include "base/text.h"

namespace dsh {

StringMap<std::string> parse_dotenv(std::string_view text) {
  StringMap<std::string> values;
  while (!text.empty()) {
    std::string_view line = text::trim(text::take_line(text));
    if (line.starts_with('#') || !line.contains('=')) continue;
    if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
    const std::string name(text::trim(text::take_until(line, '=')));
    line = text::trim(line);
    const size_t closing =
        line.starts_with('"') || line.starts_with('\'') ? line.find(line[0], 1) : std::string_view::npos;
    values[name] =
        closing != std::string_view::npos ? line.substr(1, closing - 1) : text::trim(line.substr(0, line.find('#')));
  }
  return values;
}

}  // namespace dsh
