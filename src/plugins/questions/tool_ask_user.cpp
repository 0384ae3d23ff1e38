// `ask_user_question`
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/questions/questions.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Args {
  std::vector<Question> questions;

  void describe(Fields& fields) { fields.required("questions", questions); }
};

std::string render(const Answers& given) {
  std::vector<std::string> lines;
  for (const Answer& answer : given.answers) {
    std::vector<std::string> parts = answer.selected;
    if (!answer.custom.empty()) parts.push_back(answer.custom);
    lines.push_back(fmt::format("{}: {}", answer.id, parts.empty() ? "(skipped)" : text::join(parts, "; ")));
  }
  return text::join(lines, "\n");
}

Result<> apply(Context& ctx, Tools& tools, UserQuestions& questions) {
  DSH_TRY(tools.add(
      ctx,
      Tool<Args, Answers>{
          .name = "ask_user_question",
          .description =
              "Ask the user, and wait. Only for a choice that is theirs and changes the work; look up facts yourself.",
          .run = [&](const Args& args,
                     ToolCall& call) { return questions.ask({call.agent, call.id, args.questions, "", call.stop}); },
          .render = render}));
  return {};
}

}  // namespace

Plugin tool_ask_user_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
