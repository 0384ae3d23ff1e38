#include "base/yaml.h"

#include <yaml-cpp/yaml.h>

#include <charconv>
#include <cmath>

#include "base/os/file.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 4 << 20;
constexpr int max_nodes = 200'000;  // Aliases can make a small file expand without bound.
constexpr int max_depth = 64;

std::string child_path(std::string_view parent, std::string_view key) {
  return parent.empty() || key.empty() ? fmt::format("{}{}", parent, key) : fmt::format("{}.{}", parent, key);
}

template <class Number>
bool parses_as(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

Json plain_scalar(const std::string& text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (int64_t whole = 0; parses_as(text, whole)) return whole;
  if (double real = 0; parses_as(text, real) && std::isfinite(real)) return real;
  return Json(text);
}

class Converter {
 public:
  Converter(std::string_view file_name, Origins& origins) : file_name_(file_name), origins_(origins) {}

  std::string place(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", file_name_, std::max(mark.line, 0) + 1);
  }

  Json convert(const YAML::Node& node, const std::string& path, const YAML::Mark& mark, int depth) {
    if (++nodes_ > max_nodes || depth > max_depth) throw YAML::Exception(mark, "too large or too deeply nested");
    origins_.set(path, place(mark));
    if (node.IsMap()) {
      JsonObject object;
      for (const auto& entry : node) {
        const std::string& key = entry.first.Scalar();
        if (object.contains(key))
          throw YAML::Exception(entry.first.Mark(), fmt::format("the key \"{}\" is given twice", key));
        object[key] = convert(entry.second, child_path(path, key), entry.first.Mark(), depth + 1);
      }
      return object;
    }
    if (node.IsSequence()) {
      JsonArray array;
      for (const auto& item : node) {
        array.push_back(convert(item, child_path(path, std::to_string(array.size())), item.Mark(), depth + 1));
      }
      return array;
    }
    if (!node.IsScalar()) return nullptr;
    if (node.Tag() == "tag:yaml.org,2002:js") return JsonObject{{"__jsExpr", node.Scalar()}};
    return node.Tag() == "?" ? plain_scalar(node.Scalar()) : Json(node.Scalar());
  }

 private:
  std::string_view file_name_;
  Origins& origins_;
  int nodes_ = 0;
};

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_object()) {
    if (value.get_object().empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [key, item] : value.get_object()) emit(out << YAML::Key << std::string(key) << YAML::Value, item);
    out << YAML::EndMap;
  } else if (value.is_array()) {
    if (value.get_array().empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const Json& item : value.get_array()) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    const std::string text(string_of(value));
    if (!plain_scalar(text).is_string()) out << YAML::DoubleQuoted;
    out << text;
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << to_json_text(value);
  }
}

}  // namespace

std::string Origins::find(std::string_view path) const {
  while (true) {
    if (const auto found = places_.find(path); found != places_.end()) return found->second;
    if (path.empty()) return "config";
    const size_t dot = path.rfind('.');
    path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
}

Origins Origins::below(std::string_view path) const {
  Origins inner;
  inner.set("", find(path));
  const std::string prefix = std::string(path) + '.';
  for (auto at = places_.lower_bound(prefix); at != places_.end() && at->first.starts_with(prefix); ++at) {
    inner.set(at->first.substr(prefix.size()), at->second);
  }
  return inner;
}

void Origins::graft(std::string_view path, const Origins& inner) {
  for (const auto& [inner_path, place] : inner.places_) set(child_path(path, inner_path), place);
}

Document Document::at(std::string_view key) const { return {member(value, key), origins.below(key)}; }

Document Document::at(size_t index) const { return {array_of(value).at(index), origins.below(std::to_string(index))}; }

Failed Document::error(const Mismatch& mismatch) const {
  return fail("INVALID_CONFIG", "{}: {}", origins.find(mismatch.path), mismatch.message());
}

Result<Document> parse_yaml(std::string_view text, std::string_view file_name) {
  Document document;
  Converter converter(file_name, document.origins);
  try {
    std::vector<YAML::Node> roots = YAML::LoadAll(std::string(text));
    std::erase_if(roots, [](const YAML::Node& root) { return root.IsNull(); });
    if (roots.size() > 1) throw YAML::Exception(roots[1].Mark(), "a second document starts here; remove the --- line");
    if (!roots.empty()) document.value = converter.convert(roots[0], "", roots[0].Mark(), 0);
  } catch (const YAML::Exception& error) {
    return fail("INVALID_CONFIG", "{}: {}", converter.place(error.mark), error.msg);
  }
  return document;
}

Result<Document> read_yaml_file(const std::string& path) {
  const Result<std::string> text = os::read_file(path, max_file_bytes);
  if (text) return parse_yaml(*text, path);
  if (text.error().code == "NOT_FOUND") return Document{};
  return Failed(text.error());
}

std::string to_yaml_text(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return out.c_str();
}

}  // namespace dsh
