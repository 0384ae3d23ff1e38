#include "plugins/fs/excerpt.h"

namespace dsh {
namespace {

constexpr const char* description =
    "Read a text file, with line numbers. A long file comes in parts; the footer gives the next offset. Read a file "
    "before you edit or overwrite it. Several reads in one reply run at once.";

struct Args {
  std::string path;
  int64_t offset = 1;
  std::optional<int> limit;

  void describe(Fields& fields) {
    fields.required("file_path", path);
    fields.optional("offset", offset, "The first line to show.").at_least(1);
    fields.optional("limit", limit, "The most lines to show.").at_least(1);
  }
};

Task<Excerpt> read(const FileTools& files, const Args& args, ToolCall& call) {
  return read_excerpt(files, args.path, args.offset, args.limit, call);
}

std::string render(const Excerpt& excerpt) {
  std::string text = fmt::format("<path>{}</path>\n<type>file</type>\n", excerpt.path);
  if (!excerpt.encoding.empty()) text += fmt::format("<encoding>{}</encoding>\n", excerpt.encoding);
  text += "<content>\n";
  for (const NumberedLine& line : excerpt.lines) text += fmt::format("{}: {}\n", line.number, line.text);
  const int64_t last = excerpt.offset + std::ssize(excerpt.lines) - 1;
  if (excerpt.total_lines == last) return text + fmt::format("\n(End of file: {} lines.)\n</content>", last);
  const std::string total = excerpt.total_lines ? std::to_string(*excerpt.total_lines) : "a very large file";
  return text + fmt::format("\n(Lines {}-{} of {}. Continue with offset={}.)\n</content>", excerpt.offset, last, total,
                            last + 1);
}

}  // namespace

Result<> add_read_tool(Context& ctx, Tools& tools, const FileTools& files) {
  DSH_TRY(tools.add(
      ctx, Tool<Args, Excerpt>{"read", description, Concurrency::parallel, std::bind_front(read, files), render}));
  return {};
}

}  // namespace dsh
