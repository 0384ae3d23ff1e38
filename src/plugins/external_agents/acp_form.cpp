#include "plugins/external_agents/acp_form.h"

#include "plugins/external_agents/product_agent.h"

namespace dsh {
namespace {

struct Choice {
  Question::Option option;
  Json value;
};

const Json& fields_of(const Json& request) { return member(member(request, "requestedSchema"), "properties"); }

std::vector<Choice> choices_of(const Json& field) {
  if (member(field, "type") == "boolean") return {{{"Yes"}, true}, {{"No"}, false}};
  const Json& one = member(field, "type") == "array" ? member(field, "items") : field;
  std::vector<Choice> choices;
  for (const Json& value : array_of(member(one, "enum"))) choices.push_back({{text_in(value)}, value});
  for (const std::string_view key : {"oneOf", "anyOf"}) {
    for (const Json& titled : array_of(member(one, key))) {
      choices.push_back(
          {{text_in(member(titled, "title")), text_in(member(titled, "description"))}, member(titled, "const")});
    }
  }
  return choices;
}

// Null if the answer gives none.
Json value_of(const Json& field, const Answer& answer) {
  const std::vector<Choice> choices = choices_of(field);
  const Json& type = member(field, "type");
  JsonArray chosen;
  for (const Choice& choice : choices) {
    if (std::ranges::count(answer.selected, choice.option.label) > 0) chosen.push_back(choice.value);
  }
  if (!chosen.empty()) return type == "array" ? Json(std::move(chosen)) : chosen.front();
  if (!choices.empty() || answer.custom.empty()) return nullptr;
  if (type == "string") return Json(answer.custom);
  Json number = parse_json(answer.custom).value_or(Json());
  return (type == "number" && number.is_number()) || (type == "integer" && number.is_int64()) ? number : Json();
}

}  // namespace

std::vector<Question> questions_of_form(const Json& request) {
  std::vector<Question> questions;
  if (!fields_of(request).is_object()) return questions;
  for (const auto& [key, field] : fields_of(request).get_object()) {
    const std::string id(key);
    const std::string title = member(field, "title").is_string() ? text_in(member(field, "title")) : id;
    const std::string message = text_in(member(request, "message"));
    Question question{.id = id,
                      .question = questions.empty() && message != title ? fmt::format("{}\n{}", message, title) : title,
                      .multi_select = member(field, "type") == "array"};
    for (Choice& choice : choices_of(field)) question.options.push_back(std::move(choice.option));
    questions.push_back(std::move(question));
  }
  return questions;
}

Json filled_form(const Json& request, const std::vector<Answer>& answers) {
  JsonObject content;
  for (const Answer& answer : answers) {
    if (Json value = value_of(member(fields_of(request), answer.id), answer); !value.is_null())
      content[answer.id] = std::move(value);
  }
  const auto is_given = [&](const Json& key) { return content.contains(string_of(key)); };
  if (content.empty() ||
      !std::ranges::all_of(array_of(member(member(request, "requestedSchema"), "required")), is_given))
    return JsonObject{{"action", "decline"}};
  return JsonObject{{"action", "accept"}, {"content", std::move(content)}};
}

}  // namespace dsh
