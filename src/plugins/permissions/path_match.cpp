#include "plugins/permissions/path_match.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr std::string_view glob_letters = "*?[\\";

std::vector<std::string> names_in(std::string_view path) {
  std::vector<std::string> names;
  while (!path.empty()) {
    if (const std::string_view name = text::take_until(path, '/'); !name.empty()) names.emplace_back(name);
  }
  return names;
}

bool starts_like(std::span<const std::string> names, std::span<const std::string> pattern) {
  if (pattern.empty()) return true;
  if (pattern[0] != "**") {
    return !names.empty() && fnmatch(pattern[0].c_str(), names[0].c_str(), 0) == 0 &&
           starts_like(names.subspan(1), pattern.subspan(1));
  }
  for (size_t skipped = 0; skipped <= names.size(); ++skipped) {
    if (starts_like(names.subspan(skipped), pattern.subspan(1))) return true;
  }
  return false;
}

// Twice, since `missing/../link` comes back from the first with its link.
std::string resolved(const std::string& path) {
  const Result<std::string> once = os::real_path(path);
  return once ? os::real_path(*once).value_or("") : "";
}

bool is_bare_name(std::string_view pattern) {
  if (pattern.ends_with('/')) pattern.remove_suffix(1);
  return !pattern.contains('/') && !pattern.empty() && pattern != "~" && pattern != "." && pattern != "..";
}

// The folder that a pattern starts from, and the rest of it.
std::pair<std::string, std::string> anchored(const std::string& pattern, const std::string& workspace) {
  if (pattern == "~" || pattern.starts_with("~/")) return {resolved(os::user_home()), pattern.substr(1)};
  return {pattern.starts_with('/') ? "" : workspace, '/' + pattern};
}

}  // namespace

Place Place::of(const std::string& absolute) {
  std::string named = os::normal_path(absolute);
  // The links there lead elsewhere for the process that opens the file.
  const bool is_per_process = os::is_within(named, "/proc") || os::is_within(named, "/dev/fd");
  return {std::move(named), is_per_process ? "" : resolved(absolute)};
}

PathPattern PathPattern::narrow(const std::string& pattern, const std::string& workspace) {
  const auto [base, rest] = anchored(is_bare_name(pattern) ? "**/" + pattern : pattern, workspace);
  PathPattern made;
  made.forms_.push_back(names_in(os::normal_path(literal(base) + rest)));
  return made;
}

PathPattern PathPattern::wide(const std::string& pattern, const std::string& workspace) {
  PathPattern made = narrow(pattern, workspace);
  if (is_bare_name(pattern)) {
    made.workspace_ = workspace;
    made.form_outside_ = names_in("**/" + pattern);
  }
  const auto [base, rest] = anchored(pattern, workspace);
  const size_t glob = rest.find_first_of(glob_letters);
  const size_t plain = glob == std::string::npos ? rest.size() : rest.rfind('/', glob);
  if (const std::string real = resolved(base + rest.substr(0, std::max<size_t>(plain, 1))); !real.empty())
    made.forms_.push_back(names_in(literal(real) + rest.substr(plain)));
  return made;
}

std::string PathPattern::literal(std::string_view path) {
  std::string pattern;
  for (const char letter : path) pattern.append(glob_letters.contains(letter) ? "\\" : "").push_back(letter);
  return pattern;
}

bool PathPattern::covers(std::string_view path) const {
  const std::vector<std::string> names = names_in(path);
  if (!form_outside_.empty() && !os::is_within(path, workspace_) && starts_like(names, form_outside_)) return true;
  return std::ranges::any_of(forms_, [&](const auto& form) { return starts_like(names, form); });
}

}  // namespace dsh
