#include "plugins/network/hosts.h"

#include <fnmatch.h>

#include <charconv>

#include "base/embedded.h"
#include "base/os/network.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"

namespace dsh {
namespace {

constexpr int https_port = 443;
constexpr size_t max_remembered_refusals = 1000;

bool is_registry(const Destination& destination) {
  std::string_view rest = embedded_file("config/registries.txt").value_or("");
  while (!rest.empty() && destination.port == https_port) {
    if (text::take_line(rest) == destination.host) return true;
  }
  return false;
}

}  // namespace

Result<Destination> Destination::parse_rule(std::string_view rule) {
  Destination parsed{text::lower_ascii(text::trim(rule))};
  bool is_valid = true;
  if (const size_t colon = parsed.host.rfind(':'); colon != std::string::npos && !parsed.host.ends_with(']')) {
    const std::string_view port = std::string_view(parsed.host).substr(colon + 1);
    is_valid = std::from_chars(port.begin(), port.end(), parsed.port.emplace()).ptr == port.end() && parsed.port > 0 &&
               parsed.port <= UINT16_MAX;
    parsed.host.resize(colon);
  }
  const char* allowed =
      parsed.host.starts_with('[') ? "[]:.0123456789abcdef" : "abcdefghijklmnopqrstuvwxyz0123456789.-_*";
  if (is_valid && !parsed.host.empty() && parsed.host.find_first_not_of(allowed) == std::string::npos) return parsed;
  return fail("INVALID_HOST",
              "\"{}\" is not HOST or HOST:PORT; give it as in example.com, *.example.com or localhost:5432",
              text::one_line(rule, 100));
}

bool Destination::covers(const Destination& other) const {
  if (port && port != other.port) return false;
  // The brackets of an IPv6 address are no character class.
  return host.starts_with('[') ? host == other.host : fnmatch(host.c_str(), other.host.c_str(), 0) == 0;
}

bool Destination::is_loopback() const { return host == "localhost" || host == "127.0.0.1" || host == "[::1]"; }

Checked AllowedHosts::Config::find_mismatch() const {
  for (const std::string& rule : allowed) {
    if (const Result<Destination> parsed = Destination::parse_rule(rule); !parsed)
      return Mismatch{"allowHosts", parsed.error().message};
  }
  return {};
}

Result<> AllowedHosts::allow(std::string_view rule) {
  given_.push_back(DSH_TRY(Destination::parse_rule(rule)));
  return {};
}

std::vector<Destination> AllowedHosts::rules() {
  std::vector<Destination> all = given_;
  const auto config = config_.get();
  for (const std::string& rule : config->allowed) all.push_back(Destination::parse_rule(rule).value());
  return all;
}

// Whoever owns a name chooses its address. So a private one needs a name that the user has spelt out, and this
// machine's own needs the port too.
bool AllowedHosts::is_listed(const Caller& caller, const Destination& destination, const std::string& private_address) {
  if (caller.mode == SandboxMode::danger_full_access) return true;
  const bool needs_port = !private_address.empty() && os::is_local_address(private_address);
  if (!needs_port && caller.mode != SandboxMode::read_only && config_.get()->registries && is_registry(destination))
    return true;
  return std::ranges::any_of(rules(), [&](const Destination& rule) {
    return rule.covers(destination) && (private_address.empty() || !rule.host.contains('*')) &&
           (rule.port || !needs_port);
  });
}

Task<> AllowedHosts::ask(ApprovalRequest request) {
  const std::string host = request.host;
  const Agent& root = root_of(request.agent);  // The person's answer holds for the whole tree.
  const int turn = root.session().progress().at.turn;
  Consent& consent = consents_[&root];
  co_await answered_.until([&] { return !consent.being_asked.contains(host); }, request.stop);
  if (consent.allowed.contains(host)) co_return;
  if (const auto refused = consent.refused.find(host);
      refused != consent.refused.end() && refused->second.first == turn)
    co_await Failed(refused->second.second);

  consent.being_asked.insert(host);
  const Stop stop = request.stop;
  const Result<> approved = co_await attempt(require_approval(ctx_, std::move(request)));
  consent.being_asked.erase(host);
  answered_.notify();
  if (approved) {
    consent.allowed.insert(host);
  } else if (!stop.stop_requested() && consent.refused.size() < max_remembered_refusals) {
    consent.refused[host] = {turn, approved.error()};
  }
  co_await approved;
}

Task<> AllowedHosts::permit(Caller caller, Destination destination, std::string private_address) {
  const bool is_private = !private_address.empty();
  const std::string host = is_private ? destination.text() : destination.host;
  std::optional<ApprovalRequest> request;
  if (caller.agent) {
    const std::string where = is_private ? fmt::format(", at the private address {},", private_address) : "";
    const ToolCall* call = caller.call;
    request.emplace(*caller.agent, call ? call->name : "network", call ? call->id : "",
                    call ? call->arguments : Json(JsonObject()),
                    fmt::format("contact {}{} for the rest of this session", host, where), caller.stop, host);
  }
  NetworkConnect event{caller.agent, destination, is_private};
  const PreToolDecision decision = co_await waterfall(caller.agent ? caller.agent->scope() : ctx_.scope(), event, [&] {
    return ready(PreToolDecision{is_listed(caller, destination, private_address) ? Permit::allow : Permit::ask});
  });
  if (decision.kind == Permit::allow) co_return;
  if (decision.kind == Permit::deny)
    co_await fail("APPROVAL_DENIED", "{} was not contacted: {}", host, decision.reason);
  const Result<> approved =
      request ? co_await attempt(ask(std::move(*request))) : fail("APPROVAL_DENIED", "no rule allows it.");
  if (approved) co_return;
  co_await fail(approved.error().code,
                "{0} was not contacted: {1} To allow it, the user can give --allow-host {0}, or list it under "
                "`network: {{allowHosts: [...]}}` in settings.yaml.",
                host, approved.error().message);
}

namespace {

Result<> apply(Context& ctx, const AllowedHosts::Config& /*config*/, Settings& settings) {
  auto& hosts = ctx.provide<AllowedHosts>(ctx, DSH_TRY(Setting<AllowedHosts::Config>::bind(ctx, settings, "network")));
  ctx.on<AgentDisposing>([&hosts](const AgentDisposing& event) -> Task<> { co_return hosts.forget(event.agent); });
  return {};
}

}  // namespace

Plugin allowed_hosts_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
