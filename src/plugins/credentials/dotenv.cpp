#include "plugins/credentials/dotenv.h"

#include <algorithm>

#include "base/text.h"

namespace dsh {
namespace {

// Takes the rest of the line, or of several: a quoted value goes on to its closing quote, if that ends a line.
std::string_view take_value(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (text.starts_with('"') || text.starts_with('\'')) {
    if (const size_t closing = text.find(text[0], 1); closing != std::string_view::npos) {
      const std::string_view value = text.substr(1, closing - 1);
      std::string_view rest = text.substr(closing + 1);
      const std::string_view after = text::trim(text::take_line(rest));
      if (!value.contains('\n') || after.empty() || after.starts_with('#')) {
        text = rest;
        return value;
      }
    }
  }
  const std::string_view line = text::take_line(text);
  return text::trim(line.substr(0, line.find('#')));
}

}  // namespace

StringMap<std::string> parse_dotenv(std::string_view text) {
  StringMap<std::string> values;
  while (!text.empty()) {
    const size_t end = text.find_first_of("=#\n");
    if (end == std::string_view::npos || text[end] != '=') {
      text::take_line(text);
      continue;
    }
    std::string_view name = text::trim(text::take_until(text, '='));
    if (name.starts_with("export ") || name.starts_with("export\t"))
      name = text::trim(name.substr(name.find_first_of(" \t")));
    values[std::string(name)] = take_value(text);
  }
  return values;
}

}  // namespace dsh
