// `llm-replay`: a provider that needs no model. It plays the replies of a recorded session, or of a written script.
#include "plugins/replay/replay.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "base/zstd.h"
#include "plugins/llm/llm.h"
#include "plugins/session/records.h"
#include "plugins/session/session.h"

namespace dsh {
namespace {

constexpr size_t max_recording_bytes = size_t{1} << 30;

struct Provider {
  std::string id;

  void describe(Fields& fields) { fields.required("id", id); }
};

struct Config {
  std::string file;
  std::vector<std::vector<Block>> replies;
  std::vector<Provider> providers;
  int pace_ms = 0;

  void describe(Fields& fields) {
    fields.sparse("file", file, "A session log, plain or compressed. Defaults to DSH_SNAPSHOT_FILE.");
    fields.sparse("replies", replies, "In place of a file: the blocks of each reply.");
    fields.sparse("providers", providers, "The providers to stand in for. Defaults to all.");
    fields.optional("paceMs", pace_ms, "A pause before each chunk.").at_least(0);
  }
};

using Recording = std::vector<Chunk>;  // One reply.

Result<std::string> plain_lines(std::string bytes) {
  if (!zstd::starts_with_frame(bytes)) return bytes;
  std::string lines;
  for (std::string_view rest = bytes; !rest.empty();) lines += DSH_TRY(zstd::take_frame(rest));
  return lines;
}

Result<std::vector<Recording>> read_recordings(const std::string& path) {
  const std::string lines = DSH_TRY(plain_lines(DSH_TRY(os::read_file(path, max_recording_bytes))));
  std::string_view rest = lines;
  if (const auto header = read_header_record(text::take_line(rest)); !header) {
    return fail("INVALID_CONFIG", "{} is not a session log: {}", path, header.error().message);
  }
  std::vector<Recording> recordings;
  Recording current;
  for (int line = 2; !rest.empty(); ++line) {
    std::vector<SessionEvent> events;
    if (const Result<> read = read_record(text::take_line(rest), events); !read)
      return fail("INVALID_CONFIG", "{}:{}: {}", path, line, read.error().message);
    for (const SessionEvent& event : events) {
      if (event.as<logged::StepEnd>()) current.clear();  // A reply that a crash cut short.
      const auto* data = event.as<logged::AssistantChunk>();
      if (!data) continue;
      current.push_back(data->chunk);
      if (std::holds_alternative<FinishChunk>(data->chunk)) recordings.push_back(std::exchange(current, {}));
    }
  }
  return recordings;
}

Recording record(const std::vector<Block>& blocks) {
  Recording chunks;
  for (int index = 0; const Block& block : blocks) {
    if (const auto* text = std::get_if<TextBlock>(&block)) chunks.emplace_back(TextDelta{{index, text->text}});
    if (const auto* reasoning = std::get_if<ReasoningBlock>(&block))
      chunks.emplace_back(ReasoningDelta{{index, reasoning->text}});
    if (const auto* call = std::get_if<ToolCallBlock>(&block))
      chunks.emplace_back(ToolCallDelta{index, call->id, call->name, call->arguments});
    ++index;
  }
  return chunks;
}

class Replay : public LlmAdapter {
 public:
  Replay(std::vector<Recording> recordings, Millis pace) : recordings_(std::move(recordings)), pace_(pace) {}

  Task<std::string> check() override { co_return fmt::format("a replay of {} scripted replies", recordings_.size()); }
  RetryPolicy retry_policy() override { return {.backoff = {.initial_delay_ms = 0}}; }

  Task<FinishReason> stream(const LlmRequest& request, ReplyWriter& reply) override {
    size_t& played = played_[request.session ? request.session->id() : ""];
    if (played == recordings_.size()) co_return fail("REPLAY_EXHAUSTED", "the script has only {} replies", played);
    std::map<int, int> calls;  // From the recorded index to the new one.
    for (const Chunk& chunk : recordings_[played++]) {
      if (pace_ > Millis(0)) co_await sleep_for(pace_, request.stop);
      if (const auto* text = std::get_if<TextDelta>(&chunk)) reply.add_text(text->text);
      if (const auto* reasoning = std::get_if<ReasoningDelta>(&chunk)) reply.add_reasoning(reasoning->text);
      if (const auto* call = std::get_if<ToolCallDelta>(&chunk)) {
        if (!calls.contains(call->index)) calls[call->index] = reply.open_tool_call();
        reply.add_to_tool_call(calls[call->index], call->id, call->name, call->arguments);
      }
      if (const auto* usage = std::get_if<UsageChunk>(&chunk)) reply.set_usage(usage->usage);
      if (const auto* finish = std::get_if<FinishChunk>(&chunk)) {
        reply.replay_state() = finish->replay_state;
        co_return finish->reason;
      }
    }
    co_return FinishReason();
  }

 private:
  std::vector<Recording> recordings_;
  Millis pace_;
  StringMap<size_t> played_;
};

Result<> apply(Context& ctx, const Config& config, Llm& llm) {
  std::vector<Recording> recordings;
  std::ranges::transform(config.replies, std::back_inserter(recordings), record);
  if (recordings.empty()) {
    const std::string file = config.file.empty() ? os::env("DSH_SNAPSHOT_FILE").value_or("") : config.file;
    if (file.empty()) return ctx.raw_config().error({"file", "is required, unless there are replies"});
    recordings = DSH_TRY(read_recordings(file));
  }
  auto& replay = ctx.own<Replay>(std::move(recordings), Millis(config.pace_ms));
  if (config.providers.empty()) DSH_TRY(llm.add_adapter(ctx, std::string(Llm::every_provider), replay));
  for (const Provider& provider : config.providers) DSH_TRY(llm.add_adapter(ctx, provider.id, replay));
  return {};
}

}  // namespace

Plugin llm_replay_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
