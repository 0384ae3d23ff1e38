// A session's header, and the envelope of its events.
#pragma once

#include "base/describe.h"

namespace dsh {

using Seq = int64_t;

struct SessionHeader {
  static constexpr std::string_view own_format = "dsh-cpp";
  static constexpr int own_version = 2;
  static constexpr std::string_view standard_preset = "standard";

  std::string type = "session";
  std::string format{own_format};
  int version = own_version;
  std::string id;
  int64_t created_at = 0;
  std::string cwd;
  std::string parent_session;
  std::optional<Seq> seed_length;
  int delegation_depth = 0;
  std::string origin;
  std::string agent_preset;

  std::string preset() const { return agent_preset.empty() ? std::string(standard_preset) : agent_preset; }
  void describe(Fields& fields) {
    fields.required("type", type);
    fields.required("format", format);
    fields.required("version", version);
    fields.required("id", id);
    fields.required("createdAt", created_at);
    fields.required("cwd", cwd);
    fields.sparse("parentSession", parent_session);
    fields.optional("seedLength", seed_length);
    fields.required("delegationDepth", delegation_depth);
    fields.sparse("origin", origin);
    fields.sparse("agentPreset", agent_preset);
  }
};

// The inclusive span of the model's history that an event replaces, named by the seqs at its ends.
struct Replacement {
  std::string op = "replace";
  Seq start = 0;
  Seq end = 0;

  void describe(Fields& fields) {
    fields.required("op", op);
    fields.required("start", start);
    fields.required("end", end);
  }
};

// An event's data is a described struct with a `static constexpr std::string_view type`. If it has a `message`, it
// is part of the model's history. A plugin's own events add `static constexpr bool ignorable = true`.
struct SessionEvent {
  std::string type;
  Seq seq = 0;
  int64_t time = 0;
  mutable AnyValue data;  // A plugin's event is read from the log as Json, and decoded when first asked for.
  bool on_surface = false;
  bool ignorable = false;
  std::optional<Replacement> replaces;
  std::optional<std::vector<Seq>> sources;

  template <class Data>
  const Data* as() const {
    if (type != Data::type) return nullptr;
    if (const Json* raw = data.get<Json>()) {
      if (Result<Data> decoded = from_json<Data>(*raw)) data = AnyValue::of(std::move(*decoded));
    }
    return data.get<Data>();
  }
};

// Reading checks the data of the core events too.
DSH_DECLARE_CODEC(SessionEvent);

}  // namespace dsh
