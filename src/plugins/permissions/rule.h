// One permission rule, and the actions that rules are compared with.
#pragma once

#include "base/yaml.h"
#include "plugins/network/hosts.h"
#include "plugins/permissions/path_match.h"

namespace dsh {

// What a call or a connection would do.
struct Action {
  static Action of_call(const std::string& tool, const Json& arguments, const std::string& workspace);

  std::string workspace;
  std::string tool;
  std::optional<std::string> command;
  std::optional<Place> place;  // The file, or where the command runs.
  std::optional<Destination> destination;
  bool is_private = false;
  std::optional<SandboxMode> wider_mode;
};

// All that it names must fit.
struct Rule {
  // From `EFFECT: {KEY: VALUE, …}`. Fails with INVALID_CONFIG.
  static Result<Rule> read(const Document& source);
  // The narrowest rule that allows the action, if one can be made.
  static std::optional<Rule> allowing(const Action& action);

  bool applies_to(const Action& action) const;
  bool is_for_tool(const std::string& name) const;
  // One line, as `read` takes it.
  std::string text() const;

  bool operator==(const Rule&) const = default;
  void describe(Fields& fields) {
    fields.optional("tool", tool);
    fields.optional("command", command);
    fields.optional("exactly", exactly);
    fields.optional("path", path);
    fields.optional("host", host);
    fields.optional("sandbox", sandbox);
  }

  Permit effect = Permit::allow;
  std::optional<std::string> tool;
  std::optional<std::string> command;
  std::optional<std::string> exactly;
  std::optional<std::string> path;
  std::optional<std::string> host;
  std::optional<SandboxMode> sandbox;
};

}  // namespace dsh
