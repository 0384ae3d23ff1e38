// The methods between dsh and a plugin in another process, over base/rpc.h. docs/plugins.md describes them.
#pragma once

#include "base/describe.h"

namespace dsh::foreign {

struct Subscription {
  std::string event;
  bool prepend = false;

  void describe(Fields& fields) {
    fields.required("event", event);
    fields.sparse("prepend", prepend);
  }
};

struct Initialize {
  struct Reply {
    std::vector<Subscription> listeners;

    void describe(Fields& fields) { fields.required("listeners", listeners); }
  };
  static constexpr std::string_view method = "initialize";

  int protocol_version = 1;
  Json config;

  void describe(Fields& fields) {
    fields.required("protocolVersion", protocol_version);
    fields.required("config", config);
  }
};

// A notification for `emit`, and a request in the other modes.
struct Event {
  static constexpr std::string_view method = "event";
  using Reply = Json;

  std::string event;
  std::string scope;
  Json payload;
  int64_t call = 0;     // In a waterfall, what to pass to `next`.
  int64_t dropped = 0;  // How many notifications were lost before this one, because the plugin was behind.

  void describe(Fields& fields) {
    fields.required("event", event);
    fields.required("scope", scope);
    fields.required("payload", payload);
    fields.sparse("call", call);
    fields.sparse("dropped", dropped);
  }
};

// From the plugin: runs the rest of a waterfall, and gives its answer.
struct Continue {
  static constexpr std::string_view method = "next";
  using Reply = Json;

  int64_t call = 0;

  void describe(Fields& fields) { fields.required("call", call); }
};

}  // namespace dsh::foreign
