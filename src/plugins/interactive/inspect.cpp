// Reads a log for a person: the request of any step, and the whole as a file.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"
#include "plugins/session/records.h"

namespace dsh {
namespace {

constexpr size_t export_page_bytes = 2 << 20;

enum class PrefixBreak : uint8_t { none, first, config, system, tools, messages };
constexpr auto names_of(PrefixBreak /*tag*/) {
  return std::to_array<std::string_view>({"none", "first", "config", "system", "tools", "messages"});
}

struct SentRequest {
  RequestHeader header;
  Transcript history;
  PrefixBreak broke_at = PrefixBreak::first;
  int64_t shared_messages = 0;
  int64_t sent_at = 0;
  std::optional<int64_t> first_token_at;

  void describe(Fields& fields) {
    header.describe(fields);
    history.describe(fields);
    fields.required("prefixBreak", broke_at, "The first part that differs from the request before, if any does.");
    fields.required("sharedMessages", shared_messages, "So many messages are those of the request before.");
    fields.required("sentAt", sent_at, "In milliseconds since 1970.");
    fields.optional("firstTokenAt", first_token_at);
  }
};

struct ReadRequest : api::OfSession {
  static constexpr std::string_view method = "session/request/read";
  static constexpr std::string_view doc = "What the model was given at one step, before any protocol's encoding.";
  using Reply = SentRequest;

  StepId at;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    at.describe(fields);
  }
};

struct Export : api::OfSession {
  static constexpr std::string_view method = "session/export";
  static constexpr std::string_view doc = "A piece of the log, as `dsh sessions export` prints it.";

  struct Reply {
    std::string text;
    std::optional<Seq> next;

    void describe(Fields& fields) {
      fields.required("text", text);
      fields.optional("nextSeq", next, "Where the next piece starts, if there is one.");
    }
  };

  Seq from = 0;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.optional("fromSeq", from).at_least(0);
  }
};

// A transcript is only appended to, so a length names an earlier state of it.
struct Snapshot {
  std::shared_ptr<const RequestHeader> header;
  std::shared_ptr<const Transcript> transcript;
  size_t length = 0;

  auto messages() const { return std::span(transcript->messages).first(length); }
};

class RequestFinder {
 public:
  explicit RequestFinder(StepId wanted) : wanted_(wanted) {}

  bool is_done() const { return done_; }

  void apply(const SessionEvent& event) {
    if (done_) return;
    if (const auto* start = event.as<logged::StepStart>()) {
      at_ = *start;
      in_attempt_ = false;
      if (latest_.header) before_ = std::exchange(latest_, {});
    }
    if (const auto* data = event.as<logged::AssistantChunk>()) return hear(data->chunk, event.time);
    if (event.as<logged::StepEnd>() || (event.as<logged::AssistantMessage>() && !event.replaces))
      done_ = at_ == wanted_;
    if (event.as<logged::AssistantMessage>() && !latest_.header) take_snapshot();
    if (event.type == "llm/retry") ready_at_ = event.time + integer_of(member(data_as_json(event), "delayMs"));
    if (event.on_surface || event.as<logged::StepStart>() || event.as<logged::Header>()) ready_at_ = event.time;
    if (!done_) surface_.apply(event);
  }

  Result<SentRequest> result() {
    if (at_ == wanted_ && !latest_.header) take_snapshot();
    if (at_ != wanted_ || !latest_.header)
      return fail("NO_SUCH_STEP", "step {} of turn {} made no request", wanted_.step, wanted_.turn);
    const auto messages = latest_.messages();
    sent_.header = *latest_.header;
    sent_.history.messages.assign(messages.begin(), messages.end());
    if (!before_.header) return sent_;
    sent_.shared_messages = std::ranges::mismatch(messages, before_.messages()).in1 - messages.begin();
    sent_.broke_at = first_difference();
    return sent_;
  }

 private:
  // After a failed attempt the history may be compacted, so it is the last attempt that counts.
  void hear(const Chunk& chunk, int64_t time) {
    if (!in_attempt_) take_snapshot();
    in_attempt_ = !std::holds_alternative<FinishChunk>(chunk);
    if (in_attempt_ && !sent_.first_token_at) sent_.first_token_at = time;
  }

  void take_snapshot() {
    latest_ = {surface_.header, surface_.transcript, surface_.transcript->messages.size()};
    sent_ = {.sent_at = ready_at_};
  }

  PrefixBreak first_difference() const {
    const RequestHeader& now = *latest_.header;
    const RequestHeader& then = *before_.header;
    if (now.config != then.config) return PrefixBreak::config;
    if (now.system != then.system) return PrefixBreak::system;
    if (now != then) return PrefixBreak::tools;
    return std::cmp_less(sent_.shared_messages, before_.length) ? PrefixBreak::messages : PrefixBreak::none;
  }

  StepId wanted_;
  std::optional<StepId> at_;
  Surface surface_;
  Snapshot before_;
  Snapshot latest_;
  SentRequest sent_;
  int64_t ready_at_ = 0;
  bool in_attempt_ = false;
  bool done_ = false;
};

Task<SentRequest> read_request(ReadRequest params, ApiClient& client) {
  RequestFinder finder(params.at);
  for (Seq next = 0; !finder.is_done();) {
    const LogPage page = co_await client.host().history().page_at(params.session_id, next, client.last_stop());
    for (const SessionEvent& event : page.events) {
      if (event.seq >= next) finder.apply(event);
    }
    if (page.is_last) break;
    next = page.end.events;
  }
  co_return co_await finder.result();
}

Task<Export::Reply> export_piece(Sessions& sessions, Export params, ApiClient& client) {
  Export::Reply reply{.next = params.from};
  RecordWriter records(true);
  while (reply.next && records.size() < export_page_bytes) {
    const LogPage page = co_await client.host().history().page_at(params.session_id, *reply.next, client.last_stop());
    for (const SessionEvent& event : page.events) {
      if (event.seq >= *reply.next) records.add(event);
    }
    reply.next = page.is_last ? std::nullopt : std::optional(page.end.events);
  }
  if (params.from == 0)
    reply.text = to_json_text((co_await sessions.open(params.session_id, Access::read))->header()) + '\n';
  reply.text += records.lines();
  co_return reply;
}

Result<> apply(Context& ctx, Api& api, Sessions& sessions) {
  DSH_TRY(api.add<ReadRequest>(ctx, read_request, {.bulky = true}));
  DSH_TRY(api.add<Export>(ctx, std::bind_front(export_piece, std::ref(sessions)), {.bulky = true}));
  return {};
}

}  // namespace

Plugin api_inspect_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
