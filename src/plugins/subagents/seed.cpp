#include "plugins/subagents/seed.h"

#include "plugins/llm/shared_start.h"

namespace dsh::subagents {
namespace {

// The start and end of a turn and a step, and the header.
constexpr Seq framing_events = 5;

bool is_result(const Message& message) { return message.source.kind == "tool"; }

// A summary or a pruned result has a later number than the messages around it.
size_t finished_messages(const Session& session, Seq turn_start) {
  const Surface& surface = session.surface();
  const auto& messages = surface.transcript->messages;
  size_t count = messages.size();
  if (!session.progress().in_turn) return count;
  while (count > 0 && surface.seqs[count - 1] > turn_start) --count;
  const bool summary_leads = count == 0 && surface.seqs.size() > 1 && surface.seqs[0] > surface.seqs[1];
  if (summary_leads) count = 1;
  while (count < messages.size() && is_result(*messages[count])) ++count;
  return count;
}

}  // namespace

std::optional<Seed> Seeds::of(const Session& parent, Seq turn_start) {
  const Surface& surface = parent.surface();
  if (!surface.header) return {};
  const auto finished = std::span(surface.transcript->messages).first(finished_messages(parent, turn_start));
  std::erase_if(in_use_, [](const auto& transcript) { return transcript.expired(); });
  for (const auto& known : in_use_) {
    if (auto same = known.lock(); std::ranges::equal(same->messages, finished)) return Seed{surface.header, same};
  }
  const auto transcript = std::make_shared<Transcript>(std::vector(finished.begin(), finished.end()));
  in_use_.emplace_back(transcript);
  return Seed{surface.header, transcript};
}

Seq Seed::length() const { return std::ssize(transcript->messages) + framing_events; }

void Seed::plant(Session& session) const {
  constexpr StepId at{1, 1};
  session.append(logged::TurnStart{at.turn});
  session.append(logged::StepStart{at});
  session.append(logged::Header{header, "initial"});
  Transcript& own = *session.surface().transcript;
  for (const auto& message : transcript->messages) {
    if (message->role == Role::assistant) {
      session.append(logged::AssistantMessage{at, *message});
    } else if (is_result(*message)) {
      session.append(logged::ToolResult{at, *message});
    } else {
      session.append(logged::UserMessage{*message});
    }
    own.messages.back() = message;  // Frees the copy.
  }
  own.encoded = SharedStart{transcript};
  session.append(logged::StepEnd{at});
  session.append(logged::TurnEnd{at.turn});
  session.append(logged::EndSeed());
}

}  // namespace dsh::subagents
