// Reading goes by libyaml's events, so that limits apply before a whole tree is built.
#include "base/yaml.h"

#include <yaml.h>

#include <charconv>
#include <cmath>

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 4 << 20;
constexpr size_t max_nodes = 200'000;  // Aliases can make a small file expand without bound.
constexpr size_t max_scalar_bytes = 64 << 20;
constexpr int max_depth = 64;

std::string child_path(std::string_view parent, std::string_view key) {
  return parent.empty() || key.empty() ? fmt::format("{}{}", parent, key) : fmt::format("{}.{}", parent, key);
}

template <class Number>
bool parses_as(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

Json plain_scalar(std::string_view text) {
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") return nullptr;
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (int64_t whole = 0; parses_as(text, whole)) return whole;
  if (double real = 0; parses_as(text, real) && std::isfinite(real)) return real;
  return Json(text);
}

std::string_view view(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

class Reader {
 public:
  Reader(std::string_view text, std::string_view file_name) : text_(text), file_name_(file_name) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<Document> read() {
    Document document;
    while (DSH_TRY(next()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      DSH_TRY(next());
      const size_t line = event_.start_mark.line;
      Json value = DSH_TRY(read_node("", line, 0));
      Origins origins = std::exchange(origins_, {});
      if (value.is_null()) continue;
      if (!document.value.is_null()) return error(line, "a second document starts here; remove the --- line");
      document = {std::move(value), std::move(origins)};
    }
    return document;
  }

 private:
  struct Weight {
    size_t nodes = 0;
    size_t bytes = 0;
  };
  struct Anchored {
    Json value;
    Weight weight;
    int height = 0;
  };

  std::string place(size_t line) const { return fmt::format("{}:{}", file_name_, line + 1); }
  Failed error(size_t line, std::string_view problem) const {
    return fail("INVALID_CONFIG", "{}: {}", place(line), problem);
  }

  Result<yaml_event_type_t> next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::string_view problem = parser_.problem ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR)
      return error(static_cast<size_t>(std::ranges::count(text_.substr(0, parser_.problem_offset), '\n')), problem);
    if (!parser_.context) return error(parser_.problem_mark.line, problem);
    return error(parser_.problem_mark.line,
                 fmt::format("{} {} from line {}", problem, parser_.context, parser_.context_mark.line + 1));
  }

  std::string_view scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  Result<> count(Weight more, int depth) {
    read_ = {read_.nodes + more.nodes, read_.bytes + more.bytes};
    deepest_ = std::max(deepest_, depth);
    if (read_.nodes <= max_nodes && read_.bytes <= max_scalar_bytes && depth <= max_depth) return {};
    return error(event_.start_mark.line, "too large or too deeply nested");
  }

  // Each of these starts at a node's first event, and ends at its last.
  Result<Json> read_node(const std::string& path, size_t line, int depth) {
    origins_.set(path, place(line));
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto found = anchors_.find(view(event_.data.alias.anchor));
      if (found == anchors_.end()) return error(line, "an alias names no anchor; quote a value that starts with *");
      DSH_TRY(count(found->second.weight, depth + found->second.height));
      return found->second.value;
    }
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_map = event_.type == YAML_MAPPING_START_EVENT;
    const auto& data = event_.data;
    const std::string anchor(
        view(is_scalar ? data.scalar.anchor : (is_map ? data.mapping_start.anchor : data.sequence_start.anchor)));
    const Weight before = read_;
    const int deepest_before = std::exchange(deepest_, depth);
    DSH_TRY(count({1, is_scalar ? data.scalar.length : 0}, depth));
    Json value = is_scalar ? read_scalar() : DSH_TRY(is_map ? read_map(path, depth) : read_list(path, depth));
    if (!anchor.empty())
      anchors_[anchor] = {value, {read_.nodes - before.nodes, read_.bytes - before.bytes}, deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Json read_scalar() const {
    const std::string_view tag = view(event_.data.scalar.tag);
    if (tag == "tag:yaml.org,2002:js") return JsonObject{{"__jsExpr", scalar()}};
    return tag.empty() && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? plain_scalar(scalar()) : Json(scalar());
  }

  Result<Json> read_list(const std::string& path, int depth) {
    JsonArray array;
    while (DSH_TRY(next()) != YAML_SEQUENCE_END_EVENT) {
      const std::string inner = child_path(path, std::to_string(array.size()));
      array.push_back(DSH_TRY(read_node(inner, event_.start_mark.line, depth + 1)));
    }
    return array;
  }

  Result<Json> read_map(const std::string& path, int depth) {
    JsonObject object;
    while (DSH_TRY(next()) != YAML_MAPPING_END_EVENT) {
      const size_t line = event_.start_mark.line;
      if (event_.type != YAML_SCALAR_EVENT) return error(line, "a key must be text; quote a value that starts with {");
      const std::string key(scalar());
      if (object.contains(key)) return error(line, fmt::format("the key \"{}\" is given twice", key));
      DSH_TRY(count({0, key.size() + path.size()}, depth));
      DSH_TRY(next());
      object[key] = DSH_TRY(read_node(child_path(path, key), line, depth + 1));
    }
    return object;
  }

  std::string_view text_;
  std::string_view file_name_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  Origins origins_;
  StringMap<Anchored> anchors_;
  Weight read_;
  int deepest_ = 0;
};

class Writer {
 public:
  explicit Writer(std::string& out) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_output(&emitter_, append, &out);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  void write_document(const Json& value) {
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    write(value);
    emit(yaml_document_end_event_initialize, 1);
  }

 private:
  static int append(void* out, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void emit(auto initialize, auto... args) {
    yaml_event_t event;
    DSH_ASSERT(initialize(&event, args...) != 0 && yaml_emitter_emit(&emitter_, &event) != 0);
  }

  void write_scalar(std::string_view raw, bool quoted) {
    std::string text = text::clean(raw);
    emit(yaml_scalar_event_initialize, nullptr, nullptr, reinterpret_cast<yaml_char_t*>(text.data()),
         static_cast<int>(text.size()), 1, 1, quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
  }

  void write_text(std::string_view text) { write_scalar(text, !plain_scalar(text).is_string() || text.contains('\n')); }

  void write(const Json& value) {
    if (value.is_object()) {
      emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_ANY_MAPPING_STYLE);
      for (const auto& [key, item] : value.get_object()) {
        write_text(key);
        write(item);
      }
      emit(yaml_mapping_end_event_initialize);
    } else if (value.is_array()) {
      emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_ANY_SEQUENCE_STYLE);
      for (const Json& item : value.get_array()) write(item);
      emit(yaml_sequence_end_event_initialize);
    } else {
      value.is_string() ? write_text(string_of(value)) : write_scalar(to_json_text(value), false);
    }
  }

  yaml_emitter_t emitter_{};
};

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
  const Result<DecodedText> decoded = decode_text(text);
  if (!decoded) return fail("INVALID_CONFIG", "{} is not text: {}", file_name, decoded.error().message);
  return Reader(text::clean(decoded->text), file_name).read();
}

Result<Document> read_yaml_file(const std::string& path) {
  const Result<std::string> text = os::read_file(path, max_file_bytes);
  if (text) return parse_yaml(*text, path);
  if (text.error().code == "NOT_FOUND") return Document{};
  return Failed(text.error());
}

std::string to_yaml_text(const Json& value) {
  std::string text;
  Writer(text).write_document(value);
  text.pop_back();
  return text;
}

}  // namespace dsh
