// The projections that every session has.
#pragma once

#include "plugins/session/core_events.h"

namespace dsh {

// Null unless the event is a user's or assistant's message, or a tool's result.
const Message* message_of(const SessionEvent& event);

// What the model sees. Each request is made of exactly this.
struct Surface {
  static constexpr std::string_view key = "surface/1";

  std::shared_ptr<const RequestHeader> header;
  std::optional<logged::RequestContext> context;
  std::vector<Seq> seqs;  // The event of each message.
  std::shared_ptr<Transcript> transcript = std::make_shared<Transcript>();

  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.optional("header", header);
    fields.optional("context", context);
    fields.required("seqs", seqs);
    transcript->describe(fields);
  }
};

// How far the log has come, and what it has left open.
struct Progress {
  static constexpr std::string_view key = "progress/1";
  static constexpr bool sees_chunks = true;

  struct OpenCall {
    ToolCallBlock call;          // Without its arguments.
    std::optional<Seq> started;  // Its `tool/call` event.

    void describe(Fields& fields) {
      call.describe(fields);
      fields.optional("started", started);
    }
  };

  Seq next_seq = 0;
  StepId at;
  bool in_turn = false;
  bool in_step = false;
  bool ends_with_seed = false;
  bool header_since_seed = false;
  std::vector<OpenCall> open_calls;
  std::vector<std::string> unknown_types;

  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.required("nextSeq", next_seq);
    at.describe(fields);
    fields.required("inTurn", in_turn);
    fields.required("inStep", in_step);
    fields.required("endsWithSeed", ends_with_seed);
    fields.required("headerSinceSeed", header_since_seed);
    fields.required("openCalls", open_calls);
    fields.required("unknownTypes", unknown_types);
  }
};

// Messages that wait to reach the model.
struct Inbox {
  static constexpr std::string_view key = "inbox/1";

  std::vector<Message> next_turn;
  std::vector<Message> next_step;
  std::vector<Message> claimed;  // Taken out for a step that has not started yet.

  const std::vector<Message>& of(InboxTarget target) const {
    return target == InboxTarget::next_turn ? next_turn : next_step;
  }
  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.required("nextTurn", next_turn);
    fields.required("nextStep", next_step);
    fields.required("claimed", claimed);
  }
};

// What a list of sessions shows.
struct Summary {
  static constexpr std::string_view key = "summary/2";

  std::string title;  // The latest `session/title`, or else the start of the first prompt.
  int turns = 0;
  std::optional<TurnEnding> last_ending;  // Empty while a turn is open.

  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.required("title", title);
    fields.required("turns", turns);
    fields.optional("lastEnding", last_ending);
  }
};

}  // namespace dsh
