#include "plugins/permissions/rule_file.h"

#include "base/os/file.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 1 << 20;

Result<std::vector<Rule>> parse_rules(std::string_view content, const std::string& path) {
  const Document list = DSH_TRY(parse_yaml(content, path));
  if (!list.value.is_null() && !list.value.is_array())
    return list.error({"", "expected a list of rules, each as in `- deny: {command: git push}`"});
  std::vector<Rule> rules;
  rules.reserve(array_of(list.value).size());
  while (rules.size() < array_of(list.value).size()) rules.push_back(DSH_TRY(Rule::read(list.at(rules.size()))));
  return rules;
}

}  // namespace

Result<std::span<const Rule>> RuleFile::rules() {
  const Result<os::FileStatus> status = os::status(path_);
  if (!status && (status.error().code != "NOT_FOUND" || os::is_listed(path_))) return Failed(status.error());
  if (const std::string version = status ? status->version : ""; version != version_) {
    if (status && status->kind != os::FileKind::file) return fail("INVALID_CONFIG", "{} is not a file", path_);
    std::string content;
    if (status) content = DSH_TRY(os::read_file(path_, max_file_bytes));
    rules_ = DSH_TRY(parse_rules(content, path_));
    content_ = std::move(content);
    version_ = version;
  }
  return rules_;
}

Result<> RuleFile::add(const Rule& rule) {
  DSH_TRY(rules());
  if (std::ranges::count(rules_, rule) > 0) return {};
  std::vector<Rule> expected = rules_;
  expected.push_back(rule);
  const std::string_view newline = content_.contains("\r\n") ? "\r\n" : "\n";
  std::string content = content_.empty() ? "# " + heading_ : content_;
  if (!content.ends_with('\n')) content += newline;
  return save(fmt::format("{}- {}{}", content, rule.text(), newline), expected);
}

Result<> RuleFile::remove(size_t index) {
  DSH_TRY(rules());
  if (index >= rules_.size()) return fail("USAGE", "{} has no rule {}", path_, index + 1);
  std::vector<Rule> expected = rules_;
  expected.erase(expected.begin() + static_cast<ptrdiff_t>(index));
  std::string_view rest = text::without_bom(content_);
  std::string kept = content_.substr(0, content_.size() - rest.size());
  for (size_t begun = 0; !rest.empty();) {
    const std::string_view line = text::take_until(rest, '\n');
    const std::string_view words = text::trim(line);
    if (words == "-" || words.starts_with("- ")) ++begun;
    if (begun != index + 1 || words.empty() || words.starts_with('#')) kept.append(line).push_back('\n');
  }
  return save(kept, expected);
}

Result<> RuleFile::save(const std::string& content, const std::vector<Rule>& expected) {
  if (content.size() > max_file_bytes) return fail("TOO_LARGE", "{} would be larger than 1 MiB", path_);
  if (const auto parsed = parse_rules(content, path_); !parsed || *parsed != expected)
    return fail("INVALID_CONFIG", "{} is laid out in a way that only you can change; edit it", path_);
  DSH_TRY(os::make_private_directories(os::parent_path(path_)));
  DSH_TRY(os::save_file(path_, content, [this](const std::optional<os::FileStatus>& now) -> Result<> {
    if ((now ? now->version : "") == version_) return {};
    return fail("LOCKED", "{} has just been changed by something else; try again", path_);
  }));
  return {};
}

}  // namespace dsh
