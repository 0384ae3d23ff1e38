// The codec of each kind of field. Include base/describe.h instead.
#pragma once

#include "base/fields.h"

namespace dsh {
namespace detail {

Mismatch expected(std::string_view what, const Json& found);
Checked read_integer(const Json& source, int64_t least, int64_t most, int64_t& target);
Checked read_choice(const Json& source, std::span<const std::string_view> names, size_t& index);
JsonObject type_schema(std::string_view type);
JsonObject choice_schema(std::span<const std::string_view> names);
JsonObject nested_schema(std::string_view type, std::string_view key, JsonObject inner);

}  // namespace detail

#define DSH_DECLARE_CODEC(Type)                                                  \
  template <>                                                                    \
  struct CodecFor<Type> {                                                        \
    using Value = Type;                                                          \
    static Checked read(const Json& source, Value& target, UnknownKeys unknown); \
    static void write(const Value& source, std::string& out);                    \
    static JsonObject schema();                                                  \
  }

DSH_DECLARE_CODEC(std::string);
DSH_DECLARE_CODEC(bool);
DSH_DECLARE_CODEC(double);
DSH_DECLARE_CODEC(Json);

template <std::signed_integral T>
struct CodecFor<T> {
  static Checked read(const Json& source, T& target, UnknownKeys /*unknown*/) {
    int64_t wide = 0;
    Checked mismatch = detail::read_integer(source, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), wide);
    target = static_cast<T>(wide);
    return mismatch;
  }
  static void write(T source, std::string& out) { write_json_number(source, out); }
  static JsonObject schema() { return detail::type_schema("integer"); }
};

template <NamedEnum T>
struct CodecFor<T> {
  static constexpr auto names = names_of(T{});

  static Checked read(const Json& source, T& target, UnknownKeys /*unknown*/) {
    size_t index = 0;
    Checked mismatch = detail::read_choice(source, names, index);
    target = static_cast<T>(index);
    return mismatch;
  }
  static void write(T source, std::string& out) { write_json_string(name_of(source), out); }
  static JsonObject schema() { return detail::choice_schema(names); }
};

template <Described T>
struct CodecFor<T> {
  static Checked read(const Json& source, T& target, UnknownKeys unknown) {
    Checked mismatch = Fields::of(target).read(source, unknown);
    if constexpr (requires { target.find_mismatch(); }) {
      if (!mismatch) return target.find_mismatch();
    }
    return mismatch;
  }
  static void write(const T& source, std::string& out) { Fields::of(source).write(out); }
  static JsonObject schema() { return Fields::of(T{}).schema(); }
};

template <class T>
struct CodecFor<std::optional<T>> {
  static Checked read(const Json& source, std::optional<T>& target, UnknownKeys unknown) {
    return source.is_null() ? Checked() : CodecFor<T>::read(source, target.emplace(), unknown);
  }
  static void write(const std::optional<T>& source, std::string& out) {
    source ? CodecFor<T>::write(*source, out) : void(out += "null");
  }
  static JsonObject schema() { return CodecFor<T>::schema(); }
};

template <class T>
struct CodecFor<std::shared_ptr<const T>> {
  static Checked read(const Json& source, std::shared_ptr<const T>& target, UnknownKeys unknown) {
    auto value = std::make_shared<T>();
    target = value;
    return CodecFor<T>::read(source, *value, unknown);
  }
  static void write(const std::shared_ptr<const T>& source, std::string& out) { CodecFor<T>::write(*source, out); }
  static JsonObject schema() { return CodecFor<T>::schema(); }
};

template <class T>
struct CodecFor<std::vector<T>> {
  static Checked read(const Json& source, std::vector<T>& target, UnknownKeys unknown) {
    if (!source.is_array()) return detail::expected("a list", source);
    target.clear();
    target.reserve(source.get_array().size());
    for (const Json& item : source.get_array()) {
      if (Checked mismatch = CodecFor<T>::read(item, target.emplace_back(), unknown)) {
        return std::move(*mismatch).under(std::to_string(target.size() - 1));
      }
    }
    return {};
  }
  static void write(const std::vector<T>& source, std::string& out) {
    out += '[';
    for (const T& item : source) {
      if (out.back() != '[') out += ',';
      CodecFor<T>::write(item, out);
    }
    out += ']';
  }
  static JsonObject schema() { return detail::nested_schema("array", "items", CodecFor<T>::schema()); }
};

template <class T>
using StringMap = std::map<std::string, T, std::less<>>;

template <class T>
struct CodecFor<StringMap<T>> {
  static Checked read(const Json& source, StringMap<T>& target, UnknownKeys unknown) {
    if (!source.is_object()) return detail::expected("a map", source);
    for (const auto& [key, item] : source.get_object()) {
      if (Checked mismatch = CodecFor<T>::read(item, target[std::string(key)], unknown)) {
        return std::move(*mismatch).under(key);
      }
    }
    return {};
  }
  static void write(const StringMap<T>& source, std::string& out) {
    out += '{';
    for (const auto& [key, item] : source) {
      if (out.back() != '{') out += ',';
      write_json_string(key, out);
      out += ':';
      CodecFor<T>::write(item, out);
    }
    out += '}';
  }
  static JsonObject schema() { return detail::nested_schema("object", "additionalProperties", CodecFor<T>::schema()); }
};

template <Described... Ts>
struct CodecFor<std::variant<Ts...>> {
  using Value = std::variant<Ts...>;

  static Checked read(const Json& source, Value& target, UnknownKeys unknown) {
    static constexpr std::array<std::string_view, sizeof...(Ts)> tags{Ts::type...};
    static constexpr std::array readers{
        +[](Value& value) { return Fields::of(value.template emplace<Ts>(), Ts::type); }...};
    size_t index = 0;
    if (Checked mismatch = detail::read_choice(member(source, "type"), tags, index)) {
      return std::move(*mismatch).under("type");
    }
    return readers[index](target).read(source, unknown);
  }
  static void write(const Value& source, std::string& out) {
    std::visit([]<class T>(const T& value) { return Fields::of(value, T::type); }, source).write(out);
  }
  static JsonObject schema() {
    JsonArray choices;
    (choices.emplace_back(Fields::of(Ts{}, Ts::type).schema()), ...);
    return {{"oneOf", std::move(choices)}};
  }
};

}  // namespace dsh
