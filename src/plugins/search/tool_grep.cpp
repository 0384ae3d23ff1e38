#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/text.h"
#include "plugins/search/ripgrep.h"

namespace dsh {
namespace {

constexpr const char* description =
    "Search the contents of files with a regular expression, and get the matching lines with their numbers. Files that "
    "git ignores and binary files are skipped.";

constexpr size_t max_shown_bytes = 40 << 10;

struct Args {
  std::string pattern;
  std::string path;
  std::string include;

  void describe(Fields& fields) {
    fields.required("pattern", pattern, "In ripgrep's syntax; (?i) ignores case.");
    fields.sparse("path", path, "A folder or a file. Defaults to the workspace.");
    fields.sparse("include", include, "One glob for the files to search, such as *.{ts,tsx}");
  }
};

struct Match {
  std::string path;
  int64_t line_number = 0;
  std::string line;

  auto operator<=>(const Match&) const = default;
  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("lineNumber", line_number);
    fields.required("line", line);
  }
};

struct Matches {
  std::vector<Match> shown;
  int64_t total = 0;
  std::string note;

  void describe(Fields& fields) {
    fields.required("matches", shown);
    fields.required("total", total);
    fields.sparse("note", note);
  }
};

std::string by_file(std::span<const Match> matches) {
  std::string text;
  for (std::string_view file; const Match& match : matches) {
    if (std::exchange(file, match.path) != match.path) text += fmt::format("\n{}\n", path_line(match.path));
    text += fmt::format("Line {}: {}\n", match.line_number, match.line);
  }
  return text;
}

// ripgrep's --glob overrides the ignore rules. A file type does not, but sees only a file's name.
struct Include {
  explicit Include(std::string_view given) : glob(ripgrep_glob(given)) {
    if (given.starts_with('!')) {
      options = {"--glob", glob};
      return;
    }
    while (given.starts_with("**/")) given.remove_prefix(3);
    const std::string_view name = given.substr(given.rfind('/') + 1);
    const bool is_type =
        !name.empty() && !name.contains(':') && std::ranges::count(name, '{') == std::ranges::count(name, '}');
    if (is_type) options = {"--type-add", fmt::format("include:{}", name), "--type", "include"};
    needs_listing = !given.empty() && (!is_type || name != given);
  }

  std::string glob;
  std::vector<std::string> options;
  bool needs_listing = false;  // The options let through more than the glob does.
};

// Each match is `path NUL number:text`, and a path may hold line breaks. Between them are notices of binary files.
std::optional<Match> take_match(std::string_view& rest, std::string& notice) {
  std::string_view path = rest.substr(0, rest.find('\0'));
  if (const size_t at = path.find(" byte around offset ");
      at != std::string_view::npos && path.substr(at).contains('\n')) {
    const size_t end = path.find('\n', at);
    if (notice.empty()) notice = text::one_line(path.substr(0, end), 300);
    rest.remove_prefix(end + 1);
    return {};
  }
  text::take_until(rest, '\0');
  if (!rest.contains('\n')) return {};
  std::string_view line = text::take_line(rest);
  const std::string_view number = text::take_until(line, ':');
  Match match{std::string(path), 0, std::string(line)};
  std::from_chars(number.begin(), number.end(), match.line_number);
  return match;
}

Task<Matches> grep(const Ripgrep& ripgrep, const Args& args, ToolCall& call) {
  const auto max_line_bytes = static_cast<size_t>(ripgrep.config.grep_max_line_bytes);
  std::vector<std::string> options{"--line-number",
                                   "--with-filename",
                                   "--no-heading",
                                   "--crlf",
                                   "--max-columns-preview",
                                   "--max-columns",
                                   std::to_string(max_line_bytes),
                                   "--regexp",
                                   args.pattern};
  const Include include(args.include);
  options.insert(options.end(), include.options.begin(), include.options.end());
  const SearchOutput output = co_await ripgrep.search(call, args.path, std::move(options));

  SearchOutput listing;
  if (include.needs_listing) listing = co_await ripgrep.search(call, args.path, {"--files", "--glob", include.glob});
  std::unordered_set<std::string_view> included;
  for (std::string_view rest = listing.bytes; !rest.empty();) included.insert(text::take_until(rest, '\0'));

  Matches found{.note = output.caveat.empty() ? listing.caveat : output.caveat};
  std::string unshown_notice;  // It could tell of a match in a file that is withheld.
  for (std::string_view rest = output.bytes; rest.contains('\n');) {
    std::optional<Match> match = take_match(rest, output.screen ? unshown_notice : found.note);
    if (!match || (include.needs_listing && !included.contains(match->path))) continue;
    if (output.withholds(match->path)) continue;
    match->path = shown_path(call, output, match->path);
    if (match->line.size() > max_line_bytes)
      match->line = fmt::format("{}… [line truncated]", text::head(match->line, max_line_bytes));
    match->line = text::clean(match->line);
    found.shown.push_back(std::move(*match));
  }
  std::ranges::sort(found.shown);

  found.total = std::ssize(found.shown);
  size_t count = 0;
  for (size_t bytes = 0;
       count < found.shown.size() && std::cmp_less(count, ripgrep.config.grep_max_matches) && bytes < max_shown_bytes;
       ++count)
    bytes += found.shown[count].line.size();
  if (count < found.shown.size()) {
    found.note =
        fmt::format("These are the first {}. {} {}", count, ripgrep.save_whole(call, by_file(found.shown)), found.note);
    found.shown.resize(count);
  }
  co_return found;
}

std::string render(const Matches& found) {
  if (found.total == 0 && !found.note.empty()) return fmt::format("No lines to show.\n\n[{}]", found.note);
  const std::string text = found.total == 0 ? "No matches found.\n"
                                            : fmt::format("Found {} match{}.\n{}", found.total,
                                                          found.total == 1 ? "" : "es", by_file(found.shown));
  return found.note.empty() ? text : fmt::format("{}\n[{}]", text, text::trim(found.note));
}

}  // namespace

Result<> add_grep_tool(Context& ctx, Tools& tools, const Ripgrep& ripgrep) {
  DSH_TRY(tools.add(
      ctx, Tool<Args, Matches>{"grep", description, Concurrency::parallel, std::bind_front(grep, ripgrep), render}));
  return {};
}

}  // namespace dsh
