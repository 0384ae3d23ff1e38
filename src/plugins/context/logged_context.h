// The `loggedContext` service: facts that the model should have in sight, such as a project's instructions. Each is a
// message in the log, appended when it is new, has changed, or was compacted away. So none breaks the cached prefix.
#pragma once

#include "kernel/registry.h"
#include "plugins/agent/agent.h"

namespace dsh {

class Llm;

// From a note's id, such as a file's path, to its text.
using Notes = std::vector<std::pair<std::string, std::string>>;

// The model's context window. What comes back after each compaction must leave most of it free.
struct Window {
  std::optional<int64_t> tokens;

  // The bytes of text that fill about `part` of it, or `most` if that is less.
  size_t bytes(double part, size_t most) const;
};

struct NoteRequest {
  Agent& agent;
  std::vector<std::string> in_sight;  // The ids of this source's notes that the model has now.
  bool starts_turn = false;
  Stop stop;
  Window window;
};

enum class Refresh : uint8_t { each_turn, each_step };

struct ContextSource {
  Refresh refresh = Refresh::each_turn;  // And always after a compaction.
  // All the notes that hold now. A failure is a notice, and leaves the earlier ones in force.
  std::function<Task<Notes>(const NoteRequest& request)> notes;
  // What the model is told about a note that no longer holds. If empty, nothing.
  std::string withdrawal = "This no longer applies.";
};

class LoggedContext {
 public:
  static constexpr std::string_view key = "loggedContext";

  explicit LoggedContext(const Llm& llm) : llm_(llm) {}

  Result<Effect> add(Context& ctx, std::string name, ContextSource source) {
    return sources_.add(ctx, std::move(name), std::move(source));
  }
  // The messages that bring the model up to date. With `everything`, those sources are asked too that refresh each
  // turn.
  Task<std::vector<Message>> updates(Agent& agent, bool everything, bool starts_turn, Stop stop) const;
  // That of the agent's next request.
  Task<Window> window(const Agent& agent, Stop stop) const;

 private:
  const Llm& llm_;
  Registry<ContextSource> sources_{"context source"};
};

// Whether it is such a note, and so will come back by itself if it is compacted away.
inline bool is_context_note(const Message& message) { return message.source.details.contains("noteId"); }

// `<tag name="name">body</tag>` on lines of their own. Neither name nor body can end the element early.
std::string tagged(std::string_view tag, std::string_view name, std::string_view body);

}  // namespace dsh
