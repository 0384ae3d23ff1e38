// What a client and the server tell each other about themselves.
#include "plugins/api/client_tools.h"
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"
#include "plugins/api/session_state.h"
#include "plugins/shell/live_output.h"
#include "plugins/title/title.h"
#include "plugins/todo/todo.h"

namespace dsh::api {
namespace {

struct ClientCapabilities {
  bool user_questions = false;
  EventDetail events = EventDetail::all;

  void describe(Fields& fields) {
    fields.optional("userQuestions", user_questions, "The client answers `user-question/ask`.");
    fields.optional("events", events, "Which events it gets of its sessions. `messages` leaves out the streamed ones.");
  }
};

struct ServerInfo {
  std::string name = "dsh-cpp";
  std::string version;

  void describe(Fields& fields) {
    fields.required("name", name);
    fields.required("version", version);
  }
};

struct ServerCapabilities {
  std::vector<std::string> methods;
  int64_t max_frame_bytes = 0;

  void describe(Fields& fields) {
    fields.required("methods", methods, "Those that the mounted plugins offer.");
    fields.required("maxFrameBytes", max_frame_bytes);
  }
};

struct Initialize {
  static constexpr std::string_view method = "initialize";
  static constexpr std::string_view doc =
      "Agrees on a version and on capabilities, and sets the defaults of this connection's sessions.";

  struct Reply {
    int protocol_version = Api::protocol_version;
    ServerInfo server;
    ServerCapabilities capabilities;

    void describe(Fields& fields) {
      fields.required("protocolVersion", protocol_version, "The latest that both speak.");
      fields.required("serverInfo", server);
      fields.required("capabilities", capabilities);
    }
  };

  int protocol_version = 1;
  SessionDefaults defaults;
  bool approves = false;
  ClientCapabilities capabilities;

  void describe(Fields& fields) {
    fields.optional("protocolVersion", protocol_version, "The latest that the client speaks.").at_least(1);
    fields.sparse("cwd", defaults.cwd, "The workspace. By default, where dsh was started.");
    defaults.model.describe(fields);
    fields.optional("approvalRequests", approves, "The client answers `approval/request`. Otherwise all are denied.");
    fields.optional("capabilities", capabilities);
  }
};

struct Describe : Nothing {
  static constexpr std::string_view method = "rpc/describe";
  static constexpr std::string_view doc = "This reference, as JSON Schemas.";

  struct Reply {
    Json methods;
    Json requests;
    Json notifications;
    Json events;
    Json types;

    void describe(Fields& fields) {
      fields.required("methods", methods, "By name: `doc`, `params` and `result`.");
      fields.required("requests", requests, "The same, for what a client answers.");
      fields.required("notifications", notifications);
      fields.required("events", events, "The data of the commonest events, by type.");
      fields.required("types", types, "Names for shapes that recur.");
    }
  };
};

// It never suspends, so a request that follows at once already has the defaults.
Task<Initialize::Reply> initialize(const Api& api, const Launch& launch, Initialize params, ApiClient& client) {
  params.defaults.cwd = co_await client.host().workspace(params.defaults.cwd);
  co_await client.host().default_model(params.defaults.model);
  client.preferences = {std::move(params.defaults), params.capabilities.events, params.approves,
                        params.capabilities.user_questions};
  Initialize::Reply reply{std::min(params.protocol_version, Api::protocol_version),
                          {.version = std::string(launch.version)},
                          {.max_frame_bytes = static_cast<int64_t>(client.peer().max_message_bytes())}};
  for (const auto& [name, entry] : api.methods()) reply.capabilities.methods.push_back(name);
  co_return reply;
}

Json as_json(const MethodShape& shape) {
  JsonObject described{{"doc", shape.doc}, {"params", shape.params()}};
  if (shape.result) described["result"] = shape.result();
  return described;
}

template <class... Messages>
Json shapes_of() {
  JsonObject all;
  ((all[Messages::method] = as_json(MethodShape::of<Messages>())), ...);
  return all;
}

template <class... Events>
Json data_of() {
  JsonObject all;
  ((all[Events::type] = CodecFor<Events>::schema()), ...);
  return all;
}

Json named_types() {
  JsonObject all;
  for (const auto& [key, codec] : std::initializer_list<std::pair<std::string_view, const Codec*>>{
           {"Answer", &codec_of<Answer>},
           {"Attachment", &codec_of<Attachment>},
           {"Block", &codec_of<Block>},
           {"Chunk", &codec_of<Chunk>},
           {"Effort", &codec_of<Effort>},
           {"EventDetail", &codec_of<EventDetail>},
           {"Failure", &codec_of<Failure>},
           {"FinishReason", &codec_of<TurnEnding>},
           {"InputBlock", &codec_of<InputBlock>},
           {"Limits", &codec_of<Limits>},
           {"Message", &codec_of<Message>},
           {"PermissionMode", &codec_of<SandboxMode>},
           {"Question", &codec_of<AskedQuestion>},
           {"RunResult", &codec_of<RunResult>},
           {"SessionEvent", &codec_of<SessionEvent>},
           {"SessionState", &codec_of<SessionState>},
           {"ToolDeclaration", &codec_of<ToolDeclaration>},
           {"Usage", &codec_of<Usage>},
       })
    all[key] = codec->schema();
  return all;
}

Task<Describe::Reply> describe_all(const Api& api, Describe /*params*/, ApiClient& /*client*/) {
  using namespace logged;
  JsonObject methods;
  for (const auto& [name, entry] : api.methods()) methods[name] = as_json(entry->value.shape);
  co_return {std::move(methods), shapes_of<Approve, Ask, CallTool>(),
             shapes_of<Event, Status, Closed, Activity, QueryCompleted, ApprovalCancelled, QuestionCancelled,
                       ToolCancelled, Remark>(),
             data_of<TurnStart, TurnEnd, StepStart, StepEnd, UserMessage, AssistantChunk, AssistantMessage,
                     logged::ToolCall, ToolOutput, logged::ToolResult, InboxSpliced, TodoWrite, Title>(),
             named_types()};
}

}  // namespace

Result<> add_handshake_methods(Context& ctx, Api& api, const Launch& launch) {
  DSH_TRY(api.add<Initialize>(ctx, std::bind_front(initialize, std::cref(api), std::cref(launch)),
                              {.unknown_keys = UnknownKeys::ignore}));
  DSH_TRY(api.add<Describe>(ctx, std::bind_front(describe_all, std::cref(api)), {.bulky = true}));
  return {};
}

}  // namespace dsh::api
