#include "plugins/session/paths.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/encoding.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_project_bytes = 251;

std::string escaped(std::string_view raw) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  };
  if (std::ranges::all_of(raw, plain)) return std::string(raw);
  const std::string units = encode_text(text::clean(raw), {"UTF-16BE"}).value();
  std::string name;
  for (size_t at = 0; at < units.size(); at += 2) {
    const auto high = static_cast<unsigned char>(units[at]);
    const auto low = static_cast<unsigned char>(units[at + 1]);
    name += high == 0 && plain(low) ? units.substr(at + 1, 1) : fmt::format("~{:02X}{:02X}", high, low);
  }
  return name;
}

}  // namespace

std::string id_to_file_name(std::string_view id) {
  if (id.empty()) return "~";
  return id == "." || id == ".." ? text::replace_all(id, ".", "~002E") : escaped(id);
}

std::string file_name_to_id(std::string name) {
  if (!name.contains('~')) return name;
  std::string units = "\xFE\xFF";
  for (std::string_view rest = name; !rest.empty();) {
    unsigned unit = static_cast<unsigned char>(rest.front());
    const std::string_view spelling = rest.substr(0, unit == '~' ? 5 : 1);
    std::from_chars(spelling.begin() + 1, spelling.end(), unit, 16);
    units += {static_cast<char>(unit >> 8U), static_cast<char>(unit)};
    rest.remove_prefix(spelling.size());
  }
  const Result<DecodedText> id = decode_text(units);
  return id && id_to_file_name(id->text) == name ? id->text : name;
}

std::string project_to_file_name(std::string_view cwd) {
  std::string dashed;
  bool after_separator = false;
  for (const char letter : cwd) {
    const bool separator = letter == '/' || letter == '\\' || letter == ':';
    if (!separator || !after_separator) dashed += separator ? '-' : letter;
    after_separator = separator;
  }
  dashed.erase(0, dashed.find_first_not_of('-'));
  return fmt::format("--{}--", dashed.empty() ? "root" : escaped(dashed).substr(0, max_project_bytes));
}

}  // namespace dsh
