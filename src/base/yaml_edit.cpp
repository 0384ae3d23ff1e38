#include "base/yaml_edit.h"

#include "base/encoding.h"
#include "base/text.h"

namespace dsh {
namespace {

using Path = std::span<const std::string>;
using Lines = std::vector<std::string>;

const Json* find(const Json& root, Path path) {
  if (path.empty()) return &root;
  const Json* inner = root.is_object() ? root.get_object().if_contains(path[0]) : nullptr;
  return inner ? find(*inner, path.subspan(1)) : nullptr;
}

Lines split(std::string_view text) {
  Lines lines;
  while (!text.empty()) lines.emplace_back(text::take_line(text));
  return lines;
}

size_t indent_of(std::string_view line) { return line.find_first_not_of(' '); }
bool has_content(std::string_view line) { return !text::trim(line).empty() && !text::trim(line).starts_with('#'); }

Lines entry(const std::string& key, const Json& value, size_t indent) {
  Lines lines = split(to_yaml_text(JsonObject{{key, value.is_string() ? Json(0) : value}}));
  if (value.is_string()) lines.back().replace(lines.back().size() - 1, 1, to_json_text(value));
  for (std::string& line : lines) line.insert(0, indent, ' ');
  return lines;
}

// Each edit assumes the usual layout, so its result must be checked.
struct Editor {
  const Document& document;
  const Json& wanted;
  const Lines& lines;

  size_t line_of(Path path) const {
    const std::string place = document.origins.find(text::join(path, "."));
    return std::min(std::stoul(place.substr(place.rfind(':') + 1)), lines.size()) - 1;
  }

  Lines adding(Path path) const {
    const Path parent = path.first(path.size() - 1);
    const size_t at = parent.empty() ? lines.size() : line_of(parent) + 1;
    size_t indent = parent.empty() ? 0 : indent_of(lines[at - 1]) + 2;
    const auto sibling = std::find_if(lines.begin() + static_cast<ptrdiff_t>(at), lines.end(), has_content);
    if (sibling != lines.end() && find(document.value, parent)->is_object()) indent = indent_of(*sibling);
    Lines edited = lines;
    const Lines added = entry(path.back(), *find(wanted, path), indent);
    edited.insert(edited.begin() + static_cast<ptrdiff_t>(at), added.begin(), added.end());
    return edited;
  }

  Lines replacing(Path path) const {
    const size_t start = line_of(path);
    const size_t indent = indent_of(lines[start]);
    Lines edited(lines.begin(), lines.begin() + static_cast<ptrdiff_t>(start));
    if (const Json* value = find(wanted, path))
      std::ranges::move(entry(path.back(), *value, indent), std::back_inserter(edited));
    bool inside = true;
    for (const std::string& line : std::span(lines).subspan(start + 1)) {
      if (has_content(line))
        inside = inside && (indent_of(line) > indent || line.starts_with(std::string(indent, ' ') + "- "));
      if (!inside || !has_content(line)) edited.push_back(line);
    }
    return edited;
  }
};

}  // namespace

void set_at_path(Json& root, Path path, const Json& value) {
  JsonObject& map = root.is_object() ? root.get_object() : root.emplace_object();
  Json& inner = map[path[0]];
  path.size() > 1 ? set_at_path(inner, path.subspan(1), value) : void(inner = value);
  if (inner.is_null()) map.erase(path[0]);
  if (map.empty()) root = nullptr;
}

Result<std::string> with_yaml_value(std::string_view text, std::string_view file_name, Path path, const Json& value) {
  const Document document = DSH_TRY(parse_yaml(text, file_name));
  if (value.is_null() && !find(document.value, path)) return std::string(text);
  Json wanted = document.value;
  set_at_path(wanted, path, value);
  if (path.size() > 1) (wanted.is_null() ? wanted.emplace_object() : wanted.get_object())[path[0]];

  const auto [decoded, encoding] = DSH_TRY(decode_text(text));
  const Lines lines = split(decoded);
  const Editor editor{document, wanted, lines};
  size_t depth = path.size();
  while (!find(document.value, path.first(depth))) --depth;
  std::vector<Lines> candidates;
  if (depth < path.size()) candidates.push_back(editor.adding(path.first(depth + 1)));
  for (; depth > 0; --depth) candidates.push_back(editor.replacing(path.first(depth)));

  const std::string_view line_end = decoded.contains("\r\n") ? "\r\n" : "\n";
  for (const Lines& candidate : candidates) {
    const std::string edited = text::join(candidate, line_end).append(line_end);
    if (const Result<Document> check = parse_yaml(edited, file_name); check && check->value == wanted)
      return encode_text(edited, encoding);
  }
  return to_yaml_text(wanted) + "\n";
}

}  // namespace dsh
