#include "plugins/permissions/rule_book.h"

#include <charconv>

#include "base/bytes.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_open_projects = 256;

std::string_view take_word(std::string_view& line) {
  const std::string_view word = text::take_until(line, ' ');
  line = text::trim(line);
  return word;
}

}  // namespace

RuleBook::RuleBook(Context& ctx, const std::string& home)
    : folder_(home + "/permissions"), user_(home + "/permissions.yaml", "Rules for all projects"), sessions_(ctx) {}

RuleFile& RuleBook::file(const Reader& reader, Shelf shelf) {
  if (shelf == Shelf::user) return user_;
  const std::string& workspace = reader.workspace;
  if (const auto known = projects_.find(workspace); known != projects_.end()) return known->second;
  if (projects_.size() >= max_open_projects) projects_.clear();
  const std::string path =
      fmt::format("{}/{}-{}.yaml", folder_, text::one_line(workspace.substr(workspace.rfind('/') + 1), 60),
                  sha256_hex(workspace).substr(0, 16));
  return projects_.try_emplace(workspace, path, "Rules for " + text::one_line(workspace, 4096)).first->second;
}

Result<std::vector<RuleBook::Entry>> RuleBook::entries(const Reader& reader) {
  std::vector<Entry> all;
  for (const Shelf shelf : {Shelf::user, Shelf::project}) {
    const std::span<const Rule> rules = DSH_TRY(file(reader, shelf).rules());
    for (const Rule& rule : rules) all.push_back({&rule, shelf});
  }
  if (!reader.agent) return all;
  for (const Rule& rule : sessions_[*reader.agent]) all.push_back({&rule, Shelf::session});
  return all;
}

Result<> RuleBook::add(const Reader& reader, Shelf shelf, std::string_view rule_text) {
  const Document source = DSH_TRY(parse_yaml(rule_text, "the rule"));
  Rule rule = DSH_TRY(Rule::read(source));
  if (shelf != Shelf::session) return file(reader, shelf).add(rule);
  sessions_[*reader.agent].push_back(std::move(rule));
  return {};
}

Result<> RuleBook::remove(const Reader& reader, Shelf shelf, std::string_view number) {
  size_t position = 0;
  if (std::from_chars(number.begin(), number.end(), position).ptr != number.end() || position == 0)
    return fail("USAGE", "give the rule's number, as the list shows it");
  if (shelf != Shelf::session) return file(reader, shelf).remove(position - 1);
  std::vector<Rule>& rules = sessions_[*reader.agent];
  if (position > rules.size()) return fail("USAGE", "the session has no rule {}", position);
  rules.erase(rules.begin() + static_cast<ptrdiff_t>(position - 1));
  return {};
}

Result<std::string> RuleBook::listing(const Reader& reader) {
  const std::vector<Entry> all = DSH_TRY(entries(reader));
  std::vector<std::string> lines;
  for (const Shelf shelf : {Shelf::user, Shelf::project, Shelf::session}) {
    if (shelf == Shelf::session && !reader.agent) continue;
    lines.push_back(shelf == Shelf::session ? "session"
                                            : fmt::format("{} ({})", name_of(shelf), file(reader, shelf).path()));
    int number = 0;
    for (const Entry& entry : all) {
      if (entry.shelf == shelf) lines.push_back(fmt::format("  {}. {}", ++number, entry.rule->text()));
    }
    if (number == 0) lines.emplace_back("  no rules");
  }
  return text::join(lines, "\n");
}

Result<std::string> RuleBook::manage(const Reader& reader, std::string_view line) {
  const std::string_view verb = take_word(line);
  if ((verb.empty() || verb == "list") && line.empty()) return listing(reader);
  const Result<Shelf> shelf = from_json<Shelf>(Json(take_word(line)));
  if ((verb != "add" && verb != "remove") || !shelf || (*shelf == Shelf::session && !reader.agent))
    return fail("USAGE", "give `list`, `add WHERE RULE` or `remove WHERE NUMBER`. WHERE is {}",
                reader.agent ? "user, project or session" : "user or project");
  DSH_TRY(verb == "add" ? add(reader, *shelf, line) : remove(reader, *shelf, line));
  return listing(reader);
}

}  // namespace dsh
