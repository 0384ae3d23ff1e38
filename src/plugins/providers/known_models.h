// What is known of one route's models: from the built-in families, the server, the user, and refusals, in rising rank.
#pragma once

#include "plugins/llm/llm.h"
#include "plugins/providers/endpoint.h"

namespace dsh::providers {

struct KnownModel {
  std::shared_ptr<const Route> route;           // What `profile` was made for.
  std::shared_ptr<const ModelProfile> profile;  // Its window and output limit are set.
  bool limit_is_configured = false;
  std::optional<int64_t> learned_window;
  bool alternating = false;
  bool summaries = true;
  int failed_lookups = 0;
  bool looking_up = false;

  int64_t window() const { return learned_window.value_or(*profile->context_window); }
  ModelInfo info() const;
  // The server is up, so a look-up that failed may work now.
  void note_reply();
};

class KnownModels {
 public:
  using Connect = std::function<Task<Endpoint>()>;

  // Asks the server once, if it can tell more. Fails only if stopped. The entry lasts as long as this does.
  Task<KnownModel*> find(std::shared_ptr<const Route> route, std::string id, Connect connect, Stop stop);
  // A window or limit that nobody has stated is left unset.
  static Task<std::vector<ModelInfo>> list(const Endpoint& endpoint, Stop stop);

 private:
  StringMap<KnownModel> models_;
  Condition looked_up_;
};

}  // namespace dsh::providers
