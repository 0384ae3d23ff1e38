#include "plugins/fs/excerpt.h"

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/text.h"
#include "kernel/events.h"
#include "plugins/fs/events.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

constexpr size_t piece_bytes = 1 << 20;
constexpr int64_t max_scan_bytes = int64_t{2} << 30;

// Picks the wanted lines out of text that arrives in pieces.
class Window {
 public:
  Window(int64_t first, std::optional<int> limit, const FileToolsConfig& config)
      : first_(first),
        limit_(static_cast<size_t>(std::min(limit.value_or(config.read_limit), config.read_limit))),
        max_characters_(static_cast<size_t>(config.max_line_length)),
        bytes_left_(config.max_read_bytes) {}

  void feed(std::string_view text) {
    while (!text.empty()) {
      const size_t before = text.size();
      const std::string_view part = text::take_until(text, '\n');
      in_line_ = true;
      if (wants_line()) line_ += part.substr(0, 4 * max_characters_ + 2 - line_.size());
      if (part.size() < before) end_line();
    }
  }

  void end_line() {
    if (!std::exchange(in_line_, false)) return;
    if (wants_line()) {
      if (line_.ends_with('\r')) line_.pop_back();
      const std::string_view kept = text::first_characters(line_, max_characters_);
      std::string shown =
          text::clean(kept) +
          (kept.size() < line_.size() ? fmt::format("… [line truncated to {} characters]", max_characters_) : "");
      bytes_left_ -= std::ssize(shown) + 1;
      if (bytes_left_ >= 0 || lines.empty()) lines.push_back({count + 1, std::move(shown)});
      line_.clear();
    }
    ++count;
  }

  bool is_full() const { return lines.size() >= limit_ || bytes_left_ < 0; }
  bool has_begun() const { return count + 1 >= first_; }

  std::vector<NumberedLine> lines;
  int64_t count = 0;

 private:
  bool wants_line() const { return has_begun() && !is_full(); }

  int64_t first_;
  size_t limit_;
  size_t max_characters_;
  int64_t bytes_left_;
  std::string line_;
  bool in_line_ = false;
};

// Reads only as far as the window needs. Returns whether that was the end of the file.
Task<bool> scan_huge_file(Fs& fs, Policy policy, FileSlice piece, Window& window, Stop stop) {
  const std::string path = piece.info.path;
  if (piece.bytes.contains('\0'))
    co_return fail("FS_NOT_TEXT", "{} holds NUL bytes, so it is binary or UTF-16; use bash for a file this large",
                   path);
  int64_t offset = 0;
  for (size_t inside_window = 0; !piece.bytes.empty();) {
    window.feed(offset == 0 ? text::without_bom(piece.bytes) : piece.bytes);
    offset += std::ssize(piece.bytes);
    if (window.has_begun()) inside_window += piece.bytes.size();
    if (window.is_full() || inside_window > FileTools::max_whole_file_bytes) co_return false;
    if (offset > max_scan_bytes)
      co_return fail("FS_TOO_LARGE", "that line is more than {} bytes into {}; use bash, with tail or sed",
                     max_scan_bytes, path);
    piece = co_await fs.read(policy, path, offset, piece_bytes, stop);
  }
  co_return true;
}

}  // namespace

Task<Excerpt> read_excerpt(const FileTools& files, std::string named, int64_t offset, std::optional<int> limit,
                           ToolCall& call) {
  const std::string path = co_await path_argument(call, named);
  const Policy policy = files.policies.for_session(call.session());
  Result<FileSlice> opened = co_await attempt(files.fs.read(policy, path, 0, piece_bytes, call.stop));
  if (!opened && opened.error().code == "FS_NOT_FOUND")
    emit(call.agent.scope(), FileObserved{{call, os::normal_path(path)}, ""});
  FileSlice slice = co_await std::move(opened);

  Window window(offset, limit, files.config);
  bool reached_end = true;
  std::string encoding;
  if (std::cmp_greater(slice.info.size, FileTools::max_whole_file_bytes)) {
    reached_end = co_await scan_huge_file(files.fs, policy, slice, window, call.stop);
  } else {
    if (slice.bytes.size() == piece_bytes)
      slice = co_await files.fs.read(policy, path, 0, FileTools::max_whole_file_bytes, call.stop);
    const DecodedText decoded = co_await decode_file(slice.info.path, slice.bytes);
    window.feed(decoded.text);
    if (decoded.encoding.charset != "UTF-8")
      encoding = decoded.encoding.charset + (decoded.encoding.bom ? "" : " (a guess)");
    if (!text::is_clean(decoded.text)) encoding = "unknown; bytes that are not UTF-8 show as \uFFFD";
  }
  window.end_line();
  if (window.lines.empty() && offset > 1)
    co_return fail("FS_NOT_FOUND", "{} has only {} lines, so there is no line {}", path, window.count, offset);
  emit(call.agent.scope(), FileObserved{{call, slice.info.path}, slice.info.version});
  co_return {path, offset, std::move(window.lines), reached_end ? std::optional(window.count) : std::nullopt,
             std::move(encoding)};
}

}  // namespace dsh
