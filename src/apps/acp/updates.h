// Turns one session's events into `session/update` notifications.
#pragma once

#include "base/rpc.h"
#include "plugins/session/core_events.h"

namespace dsh::acp {

// What the editor has said that it can do.
struct Abilities {
  bool notices = false;
  bool compaction = false;
  bool forms = false;
};

class Updates {
 public:
  Updates(RpcPeer& peer, const Abilities& abilities, const SessionHeader& header)
      : peer_(peer), abilities_(abilities), session_id_(header.id), cwd_(header.cwd) {}

  // An event as it happens. The person's own messages are left out, since the editor has them.
  void show(const SessionEvent& event);
  // Before a replay.
  void start_over();
  // A stored event other than a person's message. Replies come whole, so those that were retried are left out.
  void replay(const SessionEvent& event);

  void send(std::string_view kind, JsonObject fields);
  void send_chunk(std::string_view kind, std::string_view message_id, JsonObject content);
  // Words of the harness, in the chat.
  void say(std::string_view words);
  // The same, but beside the chat if the editor has such a place.
  void warn(std::string_view words);

  const std::string& session_id() const { return session_id_; }
  // The editor's name for a running call. A model's own ids may repeat.
  std::string id_of_call(std::string_view call_id) const;

 private:
  struct OpenCall {
    std::string call_id;
    std::string id;
    std::string output;        // Its end.
    bool has_content = false;  // A change or a plan, which says more than a result's text.
  };

  void show_either_way(const SessionEvent& event);
  void show_chunk(const Chunk& chunk, Seq seq);
  void add_prose(std::string_view kind, std::string_view delta, Seq seq);
  void flush_prose();
  void show_reply(const Message& reply);
  void start_call(const ToolCallBlock& call, Seq seq);
  void add_output(std::string_view call_id, std::string_view output);
  void end_call(const logged::ToolResult& result);

  RpcPeer& peer_;
  const Abilities& abilities_;
  std::string session_id_;
  std::string cwd_;
  std::vector<OpenCall> calls_;

  bool follows_reply_ = false;  // False in a step that began before the editor looked, whose reply is sent whole.
  std::string reply_id_;        // Empty until some of the reply has been streamed.
  // Deltas that arrive together are sent as one.
  std::string_view prose_kind_;
  std::string prose_;
  Timer prose_timer_;
};

}  // namespace dsh::acp
