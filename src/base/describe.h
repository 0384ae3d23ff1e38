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
// A rule that no field can state goes in `Checked find_mismatch() const`, which runs after each read.
#pragma once

#include "base/codecs.h"

namespace dsh {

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

DSH_DECLARE_CODEC(AnyValue);

}  // namespace dsh
