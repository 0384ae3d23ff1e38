#include "plugins/loop/model_step.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "plugins/agent/events.h"

namespace dsh {
namespace {

// A call in a reply that did not finish may be incomplete, so it is neither run nor shown to the model again.
void keep_only_prose(std::vector<Block>& content) {
  std::erase_if(content, [](const Block& block) {
    const auto* text = std::get_if<TextBlock>(&block);
    return std::holds_alternative<ToolCallBlock>(block) || (text && text::trim(text->text).empty());
  });
}

ModelAnswer log_reply(Session& session, Reply reply, std::vector<Seq> chunks) {
  ModelAnswer answer;
  const bool interrupted = reply.reason.kind == FinishKind::aborted;
  if (interrupted || reply.reason.kind == FinishKind::max_tokens) {
    keep_only_prose(reply.content);
    answer.ends_turn = {interrupted ? TurnEnding::aborted : TurnEnding::max_tokens};
    if (interrupted && reply.content.empty()) return answer;
  }
  for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(reply.content)) answer.calls.push_back(*call);
  const CallConfig& model = session.surface().header->config;
  Message message{os::random_uuid(),
                  Role::assistant,
                  std::move(reply.content),
                  {.kind = "model",
                   .provider = model.provider,
                   .model = model.model,
                   .replay_state = std::move(reply.replay_state)}};
  session.append(logged::AssistantMessage{session.progress().at, std::move(message), reply.usage, interrupted},
                 {std::move(chunks)});
  return answer;
}

}  // namespace

Task<bool> enter_step(Agent& agent, std::vector<Message> messages, Stop stop) {
  if (stop.stop_requested()) co_return aborted();
  Session& session = agent.session();
  const StepId at{session.progress().at.turn, session.progress().at.step + 1};
  PreStep event{{agent, at, stop}, agent.claim_step_messages()};
  std::ranges::move(messages, std::back_inserter(event.messages));
  StepDecision decision =
      co_await waterfall(agent.scope(), event, [&] { return ready(StepDecision{StepVerdict::enter, event.messages}); });
  if (decision.kind == StepVerdict::reject) co_return false;
  session.append(logged::StepStart{at});
  for (Message& message : decision.messages) session.append(logged::UserMessage{std::move(message)});
  co_return true;
}

Task<> ModelStep::log_header(Agent& agent, ToolSchemas tools, Stop stop) {
  Session& session = agent.session();
  AgentRequest event{{agent, session.progress().at, stop}};
  RequestHeader header{.config = co_await waterfall(agent.scope(), event, [&] { return ready(agent.model()); }),
                       .tools = std::move(tools)};
  header.system = co_await prompt_.assemble(agent, header.config);
  if (!latest_header_ || *latest_header_ != header) latest_header_ = std::make_shared<RequestHeader>(std::move(header));

  const Surface& surface = session.surface();
  if (!session.progress().header_since_seed) {
    session.append(logged::Header{latest_header_, surface.header ? "resume" : "initial"});
  } else if (surface.header != latest_header_ && *surface.header != *latest_header_) {
    session.append(logged::Header{latest_header_, "change"});
  }
  const CallConfig& model = surface.header->config;
  const ModelInfo info = co_await llm_.model(agent.scope(), model.provider, model.model, stop);
  logged::RequestContext context{model.provider, model.model, info.context_window};
  if (surface.context != context) session.append(std::move(context));
}

Task<ModelAnswer> ModelStep::ask(Agent& agent, ToolSchemas tools, Stop stop) {
  Session& session = agent.session();
  const StepId at = session.progress().at;
  for (int retries = 0;; ++retries) {
    co_await log_header(agent, tools, stop);
    co_await serial(agent.scope(), PreRequest{{agent, at, stop}});
    co_await session.flush(Durability::written);

    std::vector<Seq> chunks;
    const auto log_chunk = [&](Chunk&& chunk) {
      chunks.push_back(session.append(logged::AssistantChunk{at, std::move(chunk)}));
    };
    const Surface& surface = session.surface();
    Reply reply = co_await llm_.stream(agent.scope(), {surface.header, surface.transcript, &session, log_chunk, stop});
    if (reply.reason.kind != FinishKind::error) co_return log_reply(session, std::move(reply), std::move(chunks));

    const std::string& provider = surface.header->config.provider;
    LlmAdapter* adapter = co_await llm_.adapter(agent.scope(), provider);
    RequestError error{{agent, at, stop},
                       provider,
                       reply.reason.failure.value_or(Failure{{"INTERNAL", "the reply failed"}}),
                       adapter->retry_policy(),
                       retries};
    const ErrorAction action = co_await waterfall(agent.scope(), error, [] { return ready(ErrorAction()); });
    if (action.kind != Recovery::retry)
      co_return {.ends_turn = TurnOutcome{TurnEnding::error, std::move(error.failure)}};
  }
}

}  // namespace dsh
