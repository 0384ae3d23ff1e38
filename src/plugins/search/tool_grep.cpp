#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "plugins/search/ripgrep.h"

namespace dsh {
namespace {

constexpr const char* description =
    "Search the contents of files with a regular expression, and get the matching lines with their numbers. Files that "
    "git "
    "ignores and binary files are skipped.";

constexpr size_t max_shown_bytes = 50 << 10;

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
    if (std::exchange(file, match.path) != match.path) text += fmt::format("\n{}\n", match.path);
    text += fmt::format("Line {}: {}\n", match.line_number, match.line);
  }
  return text;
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
  if (!args.include.empty()) options.insert(options.end(), {"--glob", args.include});
  const SearchOutput output = co_await ripgrep.search(call, args.path, std::move(options));

  // Each is `path NUL number:text`. Other lines say that a binary file matches.
  Matches found{.note = output.caveat};
  for (std::string_view rest = output.bytes; rest.contains('\n');) {
    std::string_view line = text::take_line(rest);
    const std::string_view path = text::take_until(line, '\0');
    const std::string_view number = text::take_until(line, ':');
    Match match{
        shown_path(call, output, path), 0,
        text::clean(text::head(line, max_line_bytes)) + (line.size() > max_line_bytes ? "… [line truncated]" : "")};
    if (std::from_chars(number.begin(), number.end(), match.line_number).ec == std::errc()) {
      found.shown.push_back(std::move(match));
    } else if (found.note.empty() && path.contains("binary file")) {
      found.note = text::one_line(path, 300);
    }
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
