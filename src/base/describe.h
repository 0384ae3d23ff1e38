// Declare a struct's fields once, and get its parsing, validation, JSON text and JSON Schema.
//
//   struct Greeting {
//     std::string name;
//     int times = 1;
//
//     void describe(Fields& fields) {
//       fields.required("name", name, "Who to greet.");
//       fields.optional("times", times).between(1, 10);
//     }
//   };
//
// A field is a string, bool, number, Json, described struct, enum with a `names_of` function, or an optional,
// shared pointer, vector or string-keyed map of these. A variant of described structs is tagged by their `type`.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/json.h"

namespace dsh {

// Where and how a value differs from its description.
struct Mismatch {
  std::string path;  // Such as `models.0.id`; empty for the value itself.
  std::string problem;

  Mismatch under(std::string_view key) &&;
  std::string message() const;
};
using Checked = std::optional<Mismatch>;

// People and models are told about keys that mean nothing. Stored and foreign data may have more than we read.
enum class UnknownKeys : uint8_t { refuse, ignore };

// What describing a type provides, with the type erased so that the logic is compiled once.
struct Codec {
  Checked (*read)(const Json& source, void* target, UnknownKeys unknown);
  void (*write)(const void* source, std::string& out);
  JsonObject (*schema)();
};

template <class T>
struct CodecFor;

template <class T>
inline constexpr Codec codec_of{
    [](const Json& source, void* target, UnknownKeys unknown) {
      return CodecFor<T>::read(source, *static_cast<T*>(target), unknown);
    },
    [](const void* source, std::string& out) { CodecFor<T>::write(*static_cast<const T*>(source), out); },
    [] { return CodecFor<T>::schema(); },
};

class Fields {
 public:
  struct Field {
    std::string_view name;
    std::string_view doc;
    void* value;
    const Codec* codec;
    bool required;
    bool omitted;
    std::optional<double> minimum;
    std::optional<double> maximum;

    void at_least(double least) { minimum = least; }
    void between(double least, double most) { minimum = least, maximum = most; }
  };

  template <class T>
  static Fields of(const T& object, std::string_view tag = {}) {
    Fields fields(tag);
    const_cast<T&>(object).describe(fields);  // Only `read` writes through the pointers.
    return fields;
  }

  template <class T>
  Field& required(std::string_view name, T& value, std::string_view doc = {}) {
    return fields_.emplace_back(name, doc, &value, &codec_of<T>, true, false);
  }

  // Keeps its default when the key is missing or null. An empty std::optional is not written.
  template <class T>
  Field& optional(std::string_view name, T& value, std::string_view doc = {}) {
    bool unset = false;
    if constexpr (requires { value.reset(); }) unset = !value;
    return fields_.emplace_back(name, doc, &value, &codec_of<T>, false, unset);
  }

  // Optional, and not written while it is false, zero, null or empty, which must be its default.
  template <class T>
  Field& sparse(std::string_view name, T& value, std::string_view doc = {}) {
    Field& field = optional(name, value, doc);
    if constexpr (requires { value.empty(); }) {
      field.omitted = value.empty();
    } else {
      field.omitted = value == T{};
    }
    return field;
  }

  Checked read(const Json& source, UnknownKeys unknown) const;
  void write(std::string& out) const;
  JsonObject schema() const;

 private:
  explicit Fields(std::string_view tag) : tag_(tag) { fields_.reserve(8); }
  Checked find_unknown_key(const JsonObject& source) const;

  std::string_view tag_;
  std::vector<Field> fields_;
};

template <class T>
concept Described = requires(T object, Fields& fields) { object.describe(fields); };

template <class T>
concept NamedEnum = requires(T value) { names_of(value); };

template <NamedEnum T>
std::string_view name_of(T value) {
  return names_of(value)[static_cast<size_t>(value)];
}

// A described value with no fields.
struct Nothing {
  void describe(Fields& /*fields*/) {}
};

template <class T>
std::string to_json_text(const T& value) {
  std::string out;
  CodecFor<T>::write(value, out);
  return out;
}

template <class T>
Json to_json(const T& value) {
  return parse_json(to_json_text(value)).value();
}

// Fails with INVALID_VALUE.
template <class T>
Result<T> from_json(const Json& source, UnknownKeys unknown = UnknownKeys::ignore) {
  T value{};
  if (const Checked mismatch = CodecFor<T>::read(source, value, unknown)) {
    return fail("INVALID_VALUE", "{}", mismatch->message());
  }
  return value;
}

template <class T>
Result<T> from_json_text(std::string_view text) {
  return from_json<T>(DSH_TRY(parse_json(text)));
}

// An immutable value of any describable type, cheap to copy. It becomes JSON only when someone asks.
class AnyValue {
 public:
  AnyValue() = default;
  AnyValue(std::shared_ptr<const void> value, const Codec* codec) : value_(std::move(value)), codec_(codec) {}

  template <class T>
  static AnyValue of(T value) {
    return {std::make_shared<T>(std::move(value)), &codec_of<T>};
  }

  template <class T>
  const T* get() const {
    return codec_ == &codec_of<T> ? static_cast<const T*>(value_.get()) : nullptr;
  }

  // Shares ownership of the value, for a pointer into it.
  template <class Part>
  std::shared_ptr<const Part> share(const Part& part) const {
    return {value_, &part};
  }

  bool empty() const { return codec_ == nullptr; }
  void write(std::string& out) const;

 private:
  std::shared_ptr<const void> value_;
  const Codec* codec_ = nullptr;
};

}  // namespace dsh

#include "base/codecs.h"  // IWYU pragma: export
