#include <algorithm>

#include "base/os/file.h"
#include "base/text.h"
#include "plugins/search/ripgrep.h"

namespace dsh {
namespace {

constexpr const char* description =
    "Find files by name, newest first. Hidden and ignored files are included. A pattern without a slash matches at any "
    "depth.";

struct Args {
  std::string pattern;
  std::string path;

  void describe(Fields& fields) {
    fields.required("pattern", pattern, "Such as *.py or src/**/*.{c,h}");
    fields.sparse("path", path, "The folder to search. Defaults to the workspace.");
  }
};

struct Listing {
  std::string root;
  std::vector<std::string> paths;
  std::string note;

  void describe(Fields& fields) {
    fields.required("root", root);
    fields.required("paths", paths);
    fields.sparse("note", note);
  }
};

// ripgrep matches below one folder, so a pattern that starts elsewhere gives up its plain folders to the path.
Args rooted(Args args, const std::string& cwd) {
  const std::string& pattern = args.pattern;
  const bool climbs = pattern.starts_with("../");
  if (!climbs && !pattern.starts_with('/') && !pattern.starts_with("~/")) return args;
  const size_t plain = os::is_within(pattern, cwd) ? cwd.size() : 0;  // The workspace's name may hold brackets.
  const size_t slash = pattern.rfind('/', pattern.find_first_of("*?[{\\", plain));
  const std::string folder = pattern.substr(0, slash + 1);
  return {pattern.substr(slash), climbs && !args.path.empty() ? os::join_path(args.path, folder) : folder};
}

std::string as_lines(std::span<const std::string> paths) {
  std::string text;
  for (const std::string& path : paths) text.append(text.empty() ? "" : "\n").append(path_line(path));
  return text;
}

Task<Listing> glob(const Ripgrep& ripgrep, const Args& args, ToolCall& call) {
  if (text::trim(args.pattern).empty()) co_return fail("INVALID_ARGS", "the pattern is empty; * matches every file");
  const std::string& cwd = call.session().header().cwd;
  const Args wanted = rooted(args, cwd);
  const SearchOutput output =
      co_await ripgrep.search(call, wanted.path, {"--files", "--no-ignore", "--glob", ripgrep_glob(wanted.pattern)});

  std::vector<std::string> paths;
  std::vector<std::string> absolute;
  for (std::string_view rest = output.bytes; rest.contains('\0');) {
    const std::string_view found = text::take_until(rest, '\0');
    if (output.withholds(found)) continue;
    paths.push_back(shown_path(call, output, found));
    absolute.push_back(os::join_path(cwd, paths.back()));
  }
  // ripgrep's own sorting is single-threaded, and orders each folder apart.
  const auto infos =
      co_await ripgrep.fs.stat(ripgrep.policies.for_session(call.session()), std::move(absolute), call.stop);
  std::vector<std::pair<int64_t, std::string>> by_age;
  by_age.reserve(infos.size());
  for (size_t i = 0; const auto& info : infos)
    by_age.emplace_back(info ? -info->modified_ns : 0, std::move(paths[i++]));
  std::ranges::sort(by_age);

  Listing listing{output.folder, {}, output.caveat};
  for (auto& [age, path] : by_age) listing.paths.push_back(std::move(path));
  if (const auto most = static_cast<size_t>(ripgrep.config.glob_max_results); listing.paths.size() > most) {
    listing.note = fmt::format("These are the newest {} of {} files. {} {}", most, listing.paths.size(),
                               ripgrep.save_whole(call, as_lines(listing.paths) + '\n'), listing.note);
    listing.paths.resize(most);
  }
  co_return listing;
}

std::string render(const Listing& listing) {
  const std::string text = listing.paths.empty() ? "No files found." : as_lines(listing.paths);
  return listing.note.empty() ? text : fmt::format("{}\n\n[{}]", text, text::trim(listing.note));
}

}  // namespace

Result<> add_glob_tool(Context& ctx, Tools& tools, const Ripgrep& ripgrep) {
  DSH_TRY(tools.add(
      ctx, Tool<Args, Listing>{"glob", description, Concurrency::parallel, std::bind_front(glob, ripgrep), render}));
  return {};
}

}  // namespace dsh
