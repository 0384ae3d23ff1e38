#include "plugins/permissions/rule.h"

#include <fnmatch.h>

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/permissions/command_match.h"

namespace dsh {
namespace {

// The names of the arguments that rules look at.
struct Subjects {
  std::string_view tool;
  std::string_view path;
  std::string_view command;
};

constexpr auto subjects = std::to_array<Subjects>({
    {"bash", "workdir", "command"},
    {"pwsh", "workdir", "command"},
    {"terminal_send", "", "text"},
    {"terminal_open", "cwd"},
    {"read", "file_path"},
    {"read_image", "file_path"},
    {"write", "file_path"},
    {"edit", "file_path"},
    {"str_replace_editor", "path"},
    {"glob", "path"},
    {"grep", "path"},
});

Checked check_command(const Rule& rule) {
  std::string_view words = *rule.command;
  if (words.ends_with(":*")) return Mismatch{"command", "write a space before the *, not a colon"};
  if (rule.effect != Permit::allow) {
    if (words.find_first_of(";&|(){}<>`$\"'\\\t\r\n") == std::string_view::npos) return {};
    return Mismatch{"command", "give the words of one command, without quotes or operators"};
  }
  if (words.ends_with(" *")) words.remove_suffix(2);
  if (is_plain_command(words)) return {};
  return Mismatch{"command", "give plain words, and perhaps a last *; for any other command, use `exactly`"};
}

// A shell would expand these. Taken as they stand, they would leave a guard that guards nothing.
Checked check_refused_path(const std::string& path) {
  if (path.starts_with('$')) return Mismatch{"path", "variables are not expanded; start from /, ~ or the workspace"};
  if (fnmatch("*{*,*}*", path.c_str(), 0) == 0)
    return Mismatch{"path", "braces list no alternatives here; make a rule for each, or write ? for a brace"};
  return {};
}

Checked check(const Rule& rule, const Json& written) {
  if (!written.is_object() || written.get_object().empty()) return Mismatch{"", "name a tool, command, path or host"};
  for (const auto& [key, value] : written.get_object()) {
    if (text::trim(string_of(value)).empty()) return Mismatch{std::string(key), "is empty"};
  }
  if (rule.sandbox && (rule.effect != Permit::allow || written.get_object().size() == 1))
    return Mismatch{"sandbox", "belongs in an allow rule, beside a tool, command or path"};
  if (rule.exactly && (rule.effect != Permit::allow || rule.command))
    return Mismatch{"exactly", "belongs in an allow rule, in place of `command`"};
  if (rule.host) {
    if (written.get_object().size() > 1) return Mismatch{"host", "stands alone in its rule"};
    if (const auto parsed = Destination::parse_rule(*rule.host); !parsed)
      return Mismatch{"host", parsed.error().message};
  }
  if (rule.path && rule.effect != Permit::allow) {
    if (Checked mismatch = check_refused_path(*rule.path)) return mismatch;
  }
  return rule.command ? check_command(rule) : Checked();
}

bool covers_host(const Rule& rule, const Action& action) {
  const Result<Destination> named = Destination::parse_rule(*rule.host);
  if (!named || !action.destination) return false;
  Destination wanted = *action.destination;
  if (rule.effect == Permit::allow)
    return action.tool.empty() && named->covers(wanted) &&
           (!action.is_private || (named->port && !named->host.contains('*')));
  while (wanted.host.ends_with('.')) wanted.host.pop_back();
  return named->covers(wanted);
}

bool surely_covers(const Rule& rule, const Action& action) {
  if (action.wider_mode && rule.sandbox < action.wider_mode) return false;
  // A port is a way through the sandbox too.
  if (action.destination && rule.tool != action.tool) return false;
  const bool names_command = rule.command || rule.exactly;
  if (names_command) {
    if (!action.command) return false;
    if (rule.exactly ? *rule.exactly != *action.command : !is_just(*action.command, *rule.command)) return false;
    // Elsewhere, `make` is another program.
    if (!rule.path) return !action.place || action.place->real == action.workspace;
  }
  if (!rule.path) return true;
  return names_command == action.command.has_value() && action.place &&
         PathPattern::narrow(*rule.path, action.workspace).surely_covers(*action.place);
}

bool may_cover(const Rule& rule, const Action& action) {
  if (rule.command && !(action.command && may_run(*action.command, *rule.command))) return false;
  if (!rule.path) return true;
  if (!action.place) return rule.command.has_value();  // A terminal may be anywhere.
  return PathPattern::wide(*rule.path, action.workspace).may_cover(*action.place);
}

}  // namespace

Action Action::of_call(const std::string& tool, const Json& arguments, const std::string& workspace) {
  Action action{workspace, tool};
  if (tool == "sandbox_port") {
    const std::string_view host = string_of(member(arguments, "host"));
    action.destination = {text::lower_ascii(text::trim(host.empty() ? "localhost" : host)),
                          static_cast<int>(integer_of(member(arguments, "port")))};
  }
  const auto* known = std::ranges::find(subjects, tool, &Subjects::tool);
  if (known == subjects.end()) return action;
  if (!known->command.empty()) action.command = string_of(member(arguments, known->command));
  if (!known->path.empty())
    action.place = Place::of(os::join_path(workspace, os::expand_home(string_of(member(arguments, known->path)))));
  return action;
}

Result<Rule> Rule::read(const Document& source) {
  if (!source.value.is_object() || source.value.get_object().size() != 1)
    return source.error({"", "a rule is allow, ask or deny with a map, as in `deny: {command: git push}`"});
  const std::string_view key = source.value.get_object().begin()->key();
  const Result<Permit> effect = from_json<Permit>(Json(key));
  if (!effect) return source.error({std::string(key), "is not allow, ask or deny"});
  const Document body = source.at(key);
  Rule rule = DSH_TRY(body.read<Rule>());
  rule.effect = *effect;
  if (const Checked mismatch = check(rule, body.value)) return body.error(*mismatch);
  return rule;
}

std::optional<Rule> Rule::allowing(const Action& action) {
  Rule rule{.sandbox = action.wider_mode};
  if (action.destination) {
    rule.host = action.destination->text();
    if (rule.host->contains('*')) return {};
  } else {
    rule.tool = PathPattern::literal(action.tool);
    if (action.command) (is_plain_command(*action.command) ? rule.command : rule.exactly) = action.command;
    if (action.place && (!action.command || action.place->real != action.workspace))
      rule.path = PathPattern::literal(action.place->real);
  }
  if (check(rule, to_json(rule)) || !rule.applies_to(action)) return {};
  return rule;
}

bool Rule::is_for_tool(const std::string& name) const {
  return !tool || fnmatch(tool->c_str(), name.c_str(), effect == Permit::allow ? 0 : FNM_CASEFOLD) == 0;
}

bool Rule::applies_to(const Action& action) const {
  if (host) return covers_host(*this, action);
  if (action.tool.empty() || !is_for_tool(action.tool)) return false;
  return effect == Permit::allow ? surely_covers(*this, action) : may_cover(*this, action);
}

std::string Rule::text() const {
  const Json fields = to_json(*this);
  std::vector<std::string> parts;
  for (const auto& [key, value] : fields.get_object())
    parts.push_back(fmt::format("{}: {}", std::string_view(key), to_json_text(value)));
  return fmt::format("{}: {{{}}}", name_of(effect), text::join(parts, ", "));
}

}  // namespace dsh
