#include "programs/dsh-world/ignore_rules.h"

#include <fnmatch.h>

#include <optional>

#include "base/text.h"

namespace dsh::world {
namespace {

constexpr size_t max_rules = 2000;
constexpr size_t max_rule_bytes = 256;

using Parts = std::span<const std::string>;

std::vector<std::string> split(std::string_view path) {
  std::vector<std::string> parts;
  while (!path.empty()) {
    if (const std::string_view part = text::take_until(path, '/'); !part.empty()) parts.emplace_back(part);
  }
  return parts;
}

bool matches(const std::string& pattern, const std::string& name) {
  // Nearly all tries fail at the first or last letter, and a call costs far more than a look at those.
  const auto differs = [](char wanted, char letter) {
    return wanted != letter && !std::string_view("*?[]\\").contains(wanted);
  };
  if (differs(pattern.back(), name.back()) || differs(pattern.front(), name.front())) return false;
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

// Only the latest `**` is ever tried again, so no pattern takes long.
bool matches(Parts pattern, Parts path) {
  std::optional<std::pair<Parts, Parts>> retry;
  while (!path.empty()) {
    if (!pattern.empty() && pattern.front() == "**") {
      pattern = pattern.subspan(1);
      if (pattern.empty()) return true;
      retry = {pattern, path};
    } else if (!pattern.empty() && matches(pattern.front(), path.front())) {
      pattern = pattern.subspan(1);
      path = path.subspan(1);
    } else if (retry) {
      pattern = retry->first;
      path = retry->second = retry->second.subspan(1);
    } else {
      return false;
    }
  }
  return pattern.empty();
}

}  // namespace

IgnoreRules::IgnoreRules(std::shared_ptr<const IgnoreRules> outer, size_t depth, std::string_view text)
    : outer_(std::move(outer)), depth_(depth), total_(outer_ ? outer_->total_ : 0) {
  for (text = text::without_bom(text); !text.empty() && total_ < max_rules;) {
    std::string_view line = text::take_line(text);
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#') || line.size() > max_rule_bytes) continue;
    Rule rule{.negated = line.starts_with('!'), .folders_only = line.ends_with('/')};
    rule.parts = split(line.substr(rule.negated ? 1 : 0));
    if (rule.parts.empty()) continue;
    rule.anchored = rule.parts.size() > 1 || line[rule.negated ? 1 : 0] == '/';
    rules_.push_back(std::move(rule));
    ++total_;
  }
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  const std::vector<std::string> parts = split(path);
  for (const IgnoreRules* file = this; file; file = file->outer_.get()) {
    for (auto rule = file->rules_.rbegin(); rule != file->rules_.rend(); ++rule) {
      if (rule->folders_only && !is_folder) continue;
      if (rule->anchored ? matches(rule->parts, Parts(parts).subspan(file->depth_))
                         : matches(rule->parts.front(), parts.back()))
        return !rule->negated;
    }
  }
  return false;
}

}  // namespace dsh::world
