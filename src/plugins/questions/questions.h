// The `userQuestions` seam: puts questions to the person, through whichever front end or plugin answers.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

struct Question {
  struct Option {
    std::string label;
    std::string description;

    void describe(Fields& fields) {
      fields.required("label", label);
      fields.sparse("description", description);
    }
  };

  std::string id;
  std::string question;
  std::string header;
  std::vector<Option> options;
  bool multi_select = false;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("question", question);
    fields.sparse("header", header, "A word or two.");
    fields.sparse("options", options, "Your recommendation first. The user can always answer in their own words.");
    fields.sparse("multi_select", multi_select);
  }
};

struct Answer {
  std::string id;
  std::vector<std::string> selected;  // Labels.
  std::string custom;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.optional("selected", selected);
    fields.sparse("custom", custom);
  }
};

struct Answers {
  std::vector<Answer> answers;

  void describe(Fields& fields) { fields.required("answers", answers); }
};

// Front ends answer this event.
struct AskUser {
  static constexpr std::string_view name = "user-question/ask";
  using Mode = Waterfall<Answers>;

  Agent& agent;
  std::string call_id;
  std::vector<Question> questions;
  std::string detail;  // Markdown to show with them, such as a plan.
  Stop stop;

  void describe(Fields& fields) {
    fields.required("callId", call_id);
    fields.required("questions", questions);
    fields.sparse("detail", detail);
  }
};

class UserQuestions {
 public:
  static constexpr std::string_view key = "userQuestions";
  virtual ~UserQuestions() = default;

  // One answer for each question, in order; an empty one if it was skipped. Waits as long as the person takes.
  // Fails with NO_PROVIDER if nobody is there.
  virtual Task<Answers> ask(AskUser request) = 0;
};

}  // namespace dsh
