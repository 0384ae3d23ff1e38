#include "plugins/credentials/dotenv.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 1 << 20;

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

}  // namespace

StringMap<std::string> read_dotenv_file(const std::string& path) {
  const Result<os::File> file = os::File::open_to_read(path);
  const Result<DecodedText> decoded = decode_text(file ? file->read(0, max_file_bytes).value_or("") : "");
  return parse_dotenv(decoded ? decoded->text : "");
}

std::optional<std::string> other_address_for(const StringMap<std::string>& file, const std::string& name) {
  const std::string maker = name.substr(0, name.find('_')) + '_';
  for (const auto& [other, value] : file) {
    const bool is_address = other.ends_with("_BASE_URL") || other.ends_with("_API_BASE") || other.ends_with("_HOST");
    if (is_address && other.contains(maker) && os::env(other).value_or("") != value) return other;
  }
  return {};
}

}  // namespace dsh
