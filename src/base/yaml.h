// YAML read as JSON, remembering where each value stood so that errors can name the line.
#pragma once

#include "base/describe.h"

namespace dsh {

// From a dotted path, such as `retryPolicy.mode`, to its `file:line`. The empty path is the value itself.
class Origins {
 public:
  void set(std::string path, std::string place) { places_[std::move(path)] = std::move(place); }
  // The place of `path`, or else of its nearest ancestor.
  std::string find(std::string_view path) const;
  // The places at and below `path`, relative to it.
  Origins below(std::string_view path) const;
  // Takes over the places of `inner`, as those at and below `path`.
  void graft(std::string_view path, const Origins& inner);

 private:
  StringMap<std::string> places_;
};

struct Document {
  Json value;
  Origins origins;

  Document at(std::string_view key) const;
  Document at(size_t index) const;

  // An INVALID_CONFIG error that names file, line and key.
  Failed error(const Mismatch& mismatch) const;

  template <class T>
  Result<T> read() const {
    T target{};
    const Json empty = JsonObject();
    const Checked mismatch = CodecFor<T>::read(value.is_null() ? empty : value, target, UnknownKeys::refuse);
    if (mismatch) return error(*mismatch);
    return target;
  }
};

// Scalars follow YAML 1.2's core schema. A `!!js` scalar becomes `{"__jsExpr": text}`. Fails with INVALID_CONFIG.
Result<Document> parse_yaml(std::string_view text, std::string_view file_name);

// A missing file reads as null.
Result<Document> read_yaml_file(const std::string& path);

std::string to_yaml_text(const Json& value);

}  // namespace dsh
