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

struct PresetSource {
  std::string rows;
  bool is_own = false;

  void describe(Fields& fields) {
    fields.required("rows", rows, "As YAML.");
    fields.required("editable", is_own, "It is the user's own, in the home.");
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

  virtual Result<PresetSource> read(const std::string& id) = 0;
  // Writes one of the user's own, after checking its rows. One that is mounted stays as it is for this process.
  virtual Result<> save(const std::string& id, const std::string& rows) = 0;
};

}  // namespace dsh
