#include "plugins/context/logged_context.h"

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/llm/llm.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr double bytes_per_token = 4;

// The notes in the model's history, by source and id.
struct InSight {
  static constexpr std::string_view key = "logged-context/1";

  struct Note {
    Seq seq = 0;
    std::string digest;

    void describe(Fields& fields) {
      fields.required("seq", seq);
      fields.required("digest", digest);
    }
  };

  StringMap<StringMap<Note>> notes;
  int compactions = 0;

  void apply(const SessionEvent& event) {
    const auto* data = event.as<logged::UserMessage>();
    if (!data) return;
    if (event.replaces && event.sources) {
      ++compactions;
      for (auto& [source, shown] : notes)
        std::erase_if(shown, [&](const auto& note) { return std::ranges::count(*event.sources, note.second.seq) > 0; });
    }
    if (!is_context_note(data->message)) return;
    const Source& source = data->message.source;
    const std::string id(string_of(source.details.at("noteId")));
    if (const Json* digest = source.details.if_contains("digest")) {
      notes[source.plugin][id] = {event.seq, std::string(string_of(*digest))};
    } else {
      notes[source.plugin].erase(id);
    }
  }
  void describe(Fields& fields) {
    fields.required("notes", notes);
    fields.required("compactions", compactions);
  }
};

Message note_message(const std::string& source, const std::string& id, std::string_view text) {
  Message message = Message::from_plugin(source, "snapshot", tagged("context", id, text));
  message.source.details["noteId"] = id;
  return message;
}

void apply(Context& ctx, Sessions& sessions, Llm& llm) {
  const auto& context = ctx.provide<LoggedContext>(llm);
  sessions.project<InSight>(ctx);
  auto& compactions_seen = ctx.own<PerAgent<int>>(ctx);

  ctx.on<PreStep>([&](PreStep& step, Next<StepDecision> next) -> Task<StepDecision> {
    StepDecision decision = co_await next();
    if (decision.kind == StepVerdict::reject) co_return decision;
    const int compactions = (co_await step.agent.session().view<InSight>())->compactions;
    const bool compacted = std::exchange(compactions_seen[step.agent], compactions) != compactions;
    // They go before the user's words, which should be the last thing that the model reads.
    const std::vector<Message> notes =
        co_await context.updates(step.agent, compacted || step.at.step == 1, step.at.step == 1, step.stop);
    decision.messages.insert(decision.messages.begin(), notes.begin(), notes.end());
    co_return decision;
  });
  ctx.on<PreRequest>([&](const PreRequest& request) -> Task<> {
    const int compactions = (co_await request.agent.session().view<InSight>())->compactions;
    if (std::exchange(compactions_seen[request.agent], compactions) == compactions) co_return;
    for (Message& note : co_await context.updates(request.agent, true, false, request.stop))
      request.agent.session().append(logged::UserMessage{std::move(note)});
  });
}

}  // namespace

std::string tagged(std::string_view tag, std::string_view name, std::string_view body) {
  return fmt::format("<{0} name={1}>\n{2}\n</{0}>", tag,
                     text::replace_all(to_json_text(std::string(name)), "<", "\\u003c"),
                     text::replace_all(body, fmt::format("</{}>", tag), fmt::format("<\\/{}>", tag)));
}

size_t Window::bytes(double part, size_t most) const {
  if (tokens.value_or(0) <= 0) return most;
  return std::min(most, static_cast<size_t>(static_cast<double>(*tokens) * bytes_per_token * part));
}

Task<Window> LoggedContext::window(const Agent& agent, Stop stop) const {
  // A failure is the request's to report.
  const Result<ModelInfo> model =
      co_await attempt(llm_.model(agent.scope(), agent.model().provider, agent.model().model, std::move(stop)));
  co_return {model ? model->context_window : std::nullopt};
}

Task<std::vector<Message>> LoggedContext::updates(Agent& agent, bool everything, bool starts_turn, Stop stop) const {
  const Window room = co_await window(agent, stop);
  std::vector<Message> messages;
  for (const auto& [name, listed] : sources_.visible(agent.scope())) {
    if (sources_.find(agent.scope(), name) != listed) continue;  // Unloaded while an earlier one was asked.
    const ContextSource& source = listed->value;
    if (source.refresh == Refresh::each_turn && !everything) continue;
    const Context::Hold hold(*listed->owner);

    const auto& by_source = (co_await agent.session().view<InSight>())->notes;
    auto shown = by_source.contains(name) ? by_source.at(name) : StringMap<InSight::Note>();
    NoteRequest request{agent, {}, starts_turn, stop, room};
    for (const auto& [id, note] : shown) request.in_sight.push_back(id);
    const Result<Notes> notes = co_await attempt(source.notes(request));
    if (stop.stop_requested()) co_return aborted();
    if (!notes) {
      listed->owner->notice(fmt::format("{}: {}", name, notes.error().message));
      continue;
    }
    for (const auto& [raw_id, text] : *notes) {
      const std::string id = text::clean(raw_id);  // As the log will have it.
      const std::string digest = fmt::format("{:x}", std::hash<std::string>()(text));
      const auto earlier = shown.extract(id);
      if (earlier && earlier.mapped().digest == digest) continue;
      messages.push_back(note_message(name, id, earlier ? "(This replaces the earlier version.)\n" + text : text));
      messages.back().source.details["digest"] = digest;
    }
    if (source.withdrawal.empty()) continue;
    for (const auto& [id, note] : shown) messages.push_back(note_message(name, id, source.withdrawal));
  }
  co_return messages;
}

Plugin logged_context_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
