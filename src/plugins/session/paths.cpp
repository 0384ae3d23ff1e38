#include "plugins/session/paths.h"

#include <algorithm>
#include <cctype>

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
