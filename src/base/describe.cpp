#include "base/describe.h"

#include <algorithm>

#include "base/text.h"

namespace dsh {
namespace {

Checked check_range(const Fields::Field& field, const Json& value) {
  if (!value.is_number()) return {};
  const auto number = value.to_number<double>();
  if (field.minimum && number < *field.minimum)
    return detail::expected(fmt::format("at least {}", *field.minimum), value);
  if (field.maximum && number > *field.maximum)
    return detail::expected(fmt::format("at most {}", *field.maximum), value);
  return {};
}

std::string listed(std::span<const std::string_view> names) {
  return text::join(std::vector<std::string>(names.begin(), names.end()), ", ");
}

}  // namespace

Mismatch Mismatch::under(std::string_view key) && {
  path = path.empty() ? std::string(key) : fmt::format("{}.{}", key, path);
  return std::move(*this);
}

std::string Mismatch::message() const { return path.empty() ? problem : fmt::format("{}: {}", path, problem); }

Checked Fields::find_unknown_key(const JsonObject& source) const {
  for (const auto& entry : source) {
    const std::string_view key = entry.key();
    if ((key == "type" && !tag_.empty()) || std::ranges::count(fields_, key, &Field::name) > 0) continue;
    std::vector<std::string_view> names(fields_.size());
    std::ranges::transform(fields_, names.begin(), &Field::name);
    std::string hint = text::suggestion(key, names);
    if (hint.empty())
      hint = names.empty() ? " (there are no keys here)" : fmt::format(" (the keys are {})", listed(names));
    return Mismatch{std::string(key), "unknown key" + hint};
  }
  return {};
}

Checked Fields::read(const Json& source, UnknownKeys unknown) const {
  if (!source.is_object()) return detail::expected("a map", source);
  if (unknown == UnknownKeys::refuse) {
    if (Checked mismatch = find_unknown_key(source.get_object())) return mismatch;
  }
  for (const Field& field : fields_) {
    const Json* value = source.get_object().if_contains(field.name);
    if (!value && field.required) return Mismatch{std::string(field.name), "is required"};
    if (!value || (value->is_null() && !field.required)) continue;
    Checked mismatch = field.codec->read(*value, field.value, unknown);
    if (!mismatch) mismatch = check_range(field, *value);
    if (mismatch) return std::move(*mismatch).under(field.name);
  }
  return {};
}

void Fields::write(std::string& out) const {
  out += '{';
  if (!tag_.empty()) out.append(R"("type":")").append(tag_) += '"';
  for (const Field& field : fields_) {
    if (field.omitted) continue;
    out.append(out.back() == '{' ? "\"" : ",\"").append(field.name).append("\":");
    field.codec->write(field.value, out);
  }
  out += '}';
}

bool Fields::has(std::string_view name) const { return std::ranges::count(fields_, name, &Field::name) > 0; }

JsonObject Fields::schema() const {
  JsonObject properties;
  JsonArray required_names;
  if (!tag_.empty()) {
    properties["type"] = {{"const", tag_}};
    required_names.emplace_back("type");
  }
  for (const Field& field : fields_) {
    JsonObject property = field.codec->schema();
    if (!field.doc.empty()) property["description"] = field.doc;
    if (field.minimum) property["minimum"] = *field.minimum;
    if (field.maximum) property["maximum"] = *field.maximum;
    if (field.required) {
      required_names.emplace_back(field.name);
    } else if (!field.omitted) {
      std::string default_text;
      field.codec->write(field.value, default_text);
      property["default"] = parse_json(default_text).value();
    }
    properties[field.name] = std::move(property);
  }
  JsonObject out = detail::nested_schema("object", "properties", std::move(properties));
  if (!required_names.empty()) out["required"] = std::move(required_names);
  return out;
}

void AnyValue::write(std::string& out) const { codec_ ? codec_->write(value_.get(), out) : void(out += "null"); }

namespace detail {

Mismatch expected(std::string_view what, const Json& found) {
  std::string shown = found.is_object() ? "a map" : "a list";
  if (found.is_primitive()) shown = text::one_line(to_json_text(found), 60);
  return {"", fmt::format("expected {}, found {}", what, shown)};
}

Checked read_integer(const Json& source, int64_t least, int64_t most, int64_t& target) {
  boost::json::error_code error;
  target = source.to_number<int64_t>(error);
  if (error) return expected("a whole number", source);
  if (target < least || target > most) return expected(fmt::format("a number up to {}", most), source);
  return {};
}

Checked read_choice(const Json& source, std::span<const std::string_view> names, size_t& index) {
  const auto found = std::ranges::find(names, string_of(source));
  if (found == names.end()) {
    Mismatch mismatch = expected("one of " + listed(names), source);
    if (source.is_string()) mismatch.problem += text::suggestion(string_of(source), names);
    return mismatch;
  }
  index = static_cast<size_t>(found - names.begin());
  return {};
}

JsonObject type_schema(std::string_view type) { return {{"type", type}}; }

JsonObject choice_schema(std::span<const std::string_view> names) {
  return {{"type", "string"}, {"enum", JsonArray(names.begin(), names.end())}};
}

JsonObject nested_schema(std::string_view type, std::string_view key, JsonObject inner) {
  JsonObject out = type_schema(type);
  out[key] = std::move(inner);
  return out;
}

}  // namespace detail

Checked CodecFor<std::string>::read(const Json& source, Value& target, UnknownKeys /*unknown*/) {
  if (!source.is_string()) return detail::expected("a string", source);
  target = string_of(source);
  return {};
}
void CodecFor<std::string>::write(const Value& source, std::string& out) { write_json_string(source, out); }
JsonObject CodecFor<std::string>::schema() { return detail::type_schema("string"); }

Checked CodecFor<bool>::read(const Json& source, Value& target, UnknownKeys /*unknown*/) {
  if (!source.is_bool()) return detail::expected("true or false", source);
  target = source.get_bool();
  return {};
}
void CodecFor<bool>::write(const Value& source, std::string& out) { out += source ? "true" : "false"; }
JsonObject CodecFor<bool>::schema() { return detail::type_schema("boolean"); }

Checked CodecFor<double>::read(const Json& source, Value& target, UnknownKeys /*unknown*/) {
  if (!source.is_number()) return detail::expected("a number", source);
  target = source.to_number<double>();
  return {};
}
void CodecFor<double>::write(const Value& source, std::string& out) { write_json_value(source, out); }
JsonObject CodecFor<double>::schema() { return detail::type_schema("number"); }

Checked CodecFor<Json>::read(const Json& source, Value& target, UnknownKeys /*unknown*/) {
  target = source;
  return {};
}
void CodecFor<Json>::write(const Value& source, std::string& out) { write_json_value(source, out); }
JsonObject CodecFor<Json>::schema() { return {}; }

Checked CodecFor<AnyValue>::read(const Json& source, Value& target, UnknownKeys /*unknown*/) {
  target = AnyValue::of(source);
  return {};
}
void CodecFor<AnyValue>::write(const Value& source, std::string& out) { source.write(out); }
JsonObject CodecFor<AnyValue>::schema() { return {}; }

}  // namespace dsh
