// The `allowedHosts` service: decides whether a session may contact a host, by rule or by asking the person once.
#pragma once

#include <set>

#include "plugins/approval/approval.h"
#include "plugins/sandbox/policy.h"
#include "plugins/settings/settings.h"
#include "plugins/tools/events.h"

namespace dsh {

struct Destination {
  std::string host;  // In lower-case ASCII. An IPv6 address has its brackets.
  std::optional<int> port;

  // `HOST` or `HOST:PORT`, where `*` is a wildcard in the host. Fails with INVALID_HOST.
  static Result<Destination> parse_rule(std::string_view rule);

  std::string text() const { return port ? fmt::format("{}:{}", host, *port) : host; }
  bool covers(const Destination& other) const;
  bool is_loopback() const;
};

// Who wants a connection.
struct Caller {
  Agent* agent = nullptr;          // Null outside a session, where nobody can be asked.
  const ToolCall* call = nullptr;  // Valid only until the first suspension. Null for a process in the background.
  SandboxMode mode = SandboxMode::read_only;
  Stop stop;
};

// Asked first about each connection. The default allows what the config lists, and otherwise asks.
struct NetworkConnect {
  static constexpr std::string_view name = "network/connect";
  using Mode = Waterfall<PreToolDecision>;

  Agent* agent;
  Destination destination;
  // The host has turned out to be on this machine or a private network, so only a rule that names it can cover it.
  bool is_private = false;
  std::string workspace;  // Where no session can be named, as on a forwarded port.

  void describe(Fields& fields) {
    fields.required("host", destination.host);
    fields.optional("port", destination.port);
    fields.sparse("private", is_private);
  }
};

class AllowedHosts {
 public:
  static constexpr std::string_view key = "allowedHosts";

  struct Config {
    std::vector<std::string> allowed;
    bool registries = true;

    void describe(Fields& fields) {
      fields.sparse("allowHosts", allowed, "As --allow-host: `HOST` or `HOST:PORT`, where `*` is a wildcard.");
      fields.optional("registries", registries, "Allow the common package registries, except under `read-only`.");
    }

    Checked find_mismatch() const;
  };

  AllowedHosts(const Context& ctx, Setting<Config> config) : ctx_(ctx), config_(std::move(config)) {}

  // For all sessions of this run.
  Result<> allow(std::string_view rule);
  std::vector<Destination> rules();

  // Fails with APPROVAL_DENIED, in words that name the host and the way forward. With `private_address`, it is about
  // that address, which the host has turned out to have.
  Task<> permit(Caller caller, Destination destination, std::string private_address = {});

  void forget(const Agent& agent) { consents_.erase(&agent); }

 private:
  struct Consent {
    std::set<std::string> allowed;
    std::set<std::string> being_asked;
    StringMap<std::pair<int, Error>> refused;  // With the turn in which that holds.
  };

  bool is_listed(const Caller& caller, const Destination& destination, const std::string& private_address);
  Task<> ask(ApprovalRequest request);

  const Context& ctx_;
  Setting<Config> config_;
  std::vector<Destination> given_;
  std::unordered_map<const Agent*, Consent> consents_;
  Condition answered_;
};

}  // namespace dsh
