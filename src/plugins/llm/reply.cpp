#include "plugins/llm/reply.h"

#include "base/os/system.h"

namespace dsh {

FinishReason FinishReason::failed(Failure failure) {
  return {failure.error.code == "ABORTED" ? FinishKind::aborted : FinishKind::error, std::move(failure)};
}

template <class Kind>
int ReplyWriter::open() {
  const auto index = static_cast<int>(reply_.content.size());
  reply_.content.emplace_back(Kind());
  bytes_ += sizeof(Block);
  sink_(BlockStart{index, std::string(Kind::type)});
  return index;
}

template <class Kind, class Delta>
void ReplyWriter::add_prose(int& index, std::string_view delta) {
  if (delta.empty()) return;
  if (index < 0) index = open<Kind>();
  std::get<Kind>(reply_.content[static_cast<size_t>(index)]).text += delta;
  bytes_ += delta.size();
  sink_(Delta{{index, std::string(delta)}});
}

void ReplyWriter::add_text(std::string_view delta) { add_prose<TextBlock, TextDelta>(text_index_, delta); }

void ReplyWriter::add_reasoning(std::string_view delta) {
  add_prose<ReasoningBlock, ReasoningDelta>(reasoning_index_, delta);
}

int ReplyWriter::open_tool_call() { return open<ToolCallBlock>(); }

void ReplyWriter::add_to_tool_call(int index, std::string_view id, std::string_view name, std::string_view arguments) {
  auto& call = std::get<ToolCallBlock>(reply_.content.at(static_cast<size_t>(index)));
  const size_t before = call.id.size() + call.name.size() + call.arguments.size();
  if (call.id.empty()) call.id = id;
  if (call.name.empty()) call.name = name;
  call.arguments += arguments;
  const size_t added = call.id.size() + call.name.size() + call.arguments.size() - before;
  bytes_ += added;
  if (added > 0) sink_(ToolCallDelta{index, call.id, call.name, std::string(arguments)});
}

Reply ReplyWriter::finish(FinishReason reason) && {
  if (!reason.failure && reason.kind != FinishKind::max_tokens) {
    // Servers say `stop` after calling tools, and the other way round.
    reason.kind = blocks_of<ToolCallBlock>(reply_.content).empty() ? FinishKind::stop : FinishKind::tool_calls;
    if (reply_.content.empty())
      reason = FinishReason::failed({{"EMPTY_RESPONSE", "the model ended its reply without any content"}});
  }
  for (int index = 0; Block & block : reply_.content) {
    if (auto* call = std::get_if<ToolCallBlock>(&block); call && call->id.empty())
      call->id = "call_" + os::random_uuid().substr(0, 8);
    if (!reason.failure) sink_(BlockEnd{index++, block});
  }
  if (reply_.usage) sink_(UsageChunk{*reply_.usage});
  sink_(FinishChunk{reason, reply_.replay_state});
  reply_.reason = std::move(reason);
  return std::move(reply_);
}

}  // namespace dsh
