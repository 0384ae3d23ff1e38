#include "plugins/questions/questions.h"

#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

Result<> check_questions(std::span<const Question> questions) {
  if (questions.empty()) return fail("INVALID_ARGS", "there are no questions");
  for (const Question& question : questions) {
    if (text::trim(question.question).empty()) return fail("INVALID_ARGS", "the question {} is blank", question.id);
    if (std::ranges::count(questions, question.id, &Question::id) > 1)
      return fail("INVALID_ARGS", "two questions have the id {}", question.id);
  }
  return {};
}

Result<Answer> answer_to(const Question& question, const Answers& given) {
  const auto answer = std::ranges::find(given.answers, question.id, &Answer::id);
  if (answer == given.answers.end()) return Answer{question.id};
  const auto was_offered = [&](const std::string& label) {
    return std::ranges::count(question.options, label, &Question::Option::label) > 0;
  };
  if (!std::ranges::all_of(answer->selected, was_offered) || (answer->selected.size() > 1 && !question.multi_select))
    return fail("INVALID_ANSWER", "the answer to {} is not one that was offered", question.id);
  return *answer;
}

class EventQuestions : public UserQuestions {
 public:
  Task<Answers> ask(AskUser request) override {
    co_await check_questions(request.questions);
    const auto nobody = [] -> Task<Answers> {
      co_return fail("NO_PROVIDER", "nobody is there to answer; make a sensible choice, and say which");
    };
    const Answers given = co_await waterfall(request.agent.scope(), request, nobody);
    Answers checked;
    for (const Question& question : request.questions) checked.answers.push_back(co_await answer_to(question, given));
    co_return checked;
  }
};

void apply(Context& ctx) { ctx.provide<UserQuestions, EventQuestions>(); }

}  // namespace

Plugin user_questions_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
