// The list of a described struct's fields. Include base/describe.h instead.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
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

  bool has(std::string_view name) const;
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

}  // namespace dsh
