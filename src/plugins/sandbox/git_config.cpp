#include "plugins/sandbox/git_config.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dsh::git {
namespace {

constexpr std::array harmless_keys{"core.repositoryformatversion",
                                   "core.filemode",
                                   "core.bare",
                                   "core.logallrefupdates",
                                   "core.ignorecase",
                                   "core.precomposeunicode",
                                   "core.symlinks",
                                   "core.autocrlf",
                                   "core.eol",
                                   "core.sparsecheckout*",
                                   "index.sparse",
                                   "extensions.objectformat",
                                   "extensions.refstorage",
                                   "extensions.worktreeconfig",
                                   "user.name",
                                   "user.email",
                                   "init.defaultbranch",
                                   "advice.*",
                                   "color.*",
                                   "gc.auto",
                                   "commit.gpgsign",
                                   "tag.gpgsign",
                                   "pull.rebase",
                                   "pull.ff",
                                   "push.default",
                                   "lfs.repositoryformatversion",
                                   "branch.*.remote",
                                   "branch.*.merge",
                                   "branch.*.rebase",
                                   "remote.*.url",
                                   "remote.*.fetch",
                                   "remote.*.tagopt",
                                   "remote.*.mirror",
                                   "remote.*.promisor",
                                   "remote.*.partialclonefilter",
                                   "submodule.active",
                                   "submodule.*.active",
                                   "submodule.*.url"};

bool is_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

// `remote "origin"` gives `remote.origin`. Empty if it is anything less plain.
std::string section_of(std::string_view header) {
  const std::string name = text::lower_ascii(text::take_until(header, ' '));
  if (!is_name(name) || header.empty()) return is_name(name) ? name : "";
  if (header.size() < 2 || !header.starts_with('"') || header.find_first_of("\"\\", 1) != header.size() - 1) return "";
  return name + '.' + text::lower_ascii(header.substr(1, header.size() - 2));
}

std::string value_of(std::string_view raw) {
  std::string value;
  bool quoted = false;
  for (size_t at = 0; at < raw.size() && (quoted || (raw[at] != '#' && raw[at] != ';')); ++at) {
    quoted = quoted != (raw[at] == '"');
    if (raw[at] != '"') value += raw[raw[at] == '\\' ? ++at : at];
  }
  return std::string(text::trim(value));
}

}  // namespace

std::vector<ConfigEntry> parse_config(std::string_view text) {
  std::vector<ConfigEntry> entries;
  std::string section;
  for (text = text::without_bom(text); !text.empty();) {
    const std::string_view line = text::trim(text::take_line(text));
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    std::string_view rest = line;
    // Git reads on after a header, and after a line that ends in a backslash. Neither is understood here.
    if (line.starts_with('[')) {
      section = line.ends_with(']') ? section_of(line.substr(1, line.size() - 2)) : "";
      if (section.empty()) entries.push_back({"", std::string(line)});
    } else if (const std::string name = text::lower_ascii(text::trim(text::take_until(rest, '=')));
               section.empty() || !is_name(name) || line.ends_with('\\')) {
      entries.push_back({"", std::string(line)});
    } else {
      entries.push_back({fmt::format("{}.{}", section, name), value_of(rest)});
    }
  }
  return entries;
}

bool is_harmless(const ConfigEntry& entry) {
  // `ext::` and its like name a program, and a dash starts an option of ssh.
  if (entry.value.contains("::") || entry.value.starts_with('-') || entry.key.contains('\0'))
    return entry.key.ends_with(".tagopt") && entry.value == "--no-tags";
  return std::ranges::any_of(harmless_keys, [&](const char* key) { return fnmatch(key, entry.key.c_str(), 0) == 0; });
}

}  // namespace dsh::git
