// The `agentPresets` service: a preset is a list of rows that apply only to the sessions that were started with it.
#pragma once

#include "kernel/context.h"

namespace dsh {

struct PresetInfo {
  std::string id;
  std::string name;
  std::string description;
  int order = 100;

  void describe(Fields& fields) {
    fields.sparse("name", name);
    fields.sparse("description", description);
    fields.optional("order", order);
  }
};

class AgentPresets {
 public:
  static constexpr std::string_view key = "agentPresets";
  virtual ~AgentPresets() = default;

  virtual std::string default_id() = 0;
  virtual std::vector<PresetInfo> list() = 0;
  // Call before creating an agent with it. Mounts its rows, once for the process. Fails with UNKNOWN_PRESET, or with
  // the fault of a row that it cannot do without.
  virtual Task<> load(std::string id) = 0;
};

}  // namespace dsh
