#include "plugins/context/text_files.h"

#include <unordered_set>

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/linkless_file.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/fs/fs.h"
#include "plugins/sandbox/policy.h"

namespace dsh {
namespace {

constexpr size_t max_cache_bytes = 16 << 20;
constexpr size_t max_remembered_notices = 4096;

class CachedFiles : public TextFiles {
 public:
  CachedFiles(const Context& ctx, Fs& fs, const SandboxPolicy& policies, const Launch& launch)
      : ctx_(ctx), fs_(fs), policies_(policies), launch_(launch) {}

  Task<std::shared_ptr<const std::string>> read(const Agent& agent, std::string path, Stop stop) override {
    if (!os::is_listed(path)) co_return nullptr;
    const Result<os::FileStatus> status = os::status(path);
    if (!status) {
      skip(path, "it is a link that leads to no readable file");
      co_return nullptr;
    }
    if (const auto cached = cache_.find(path); cached != cache_.end() && cached->second.version == status->version)
      co_return cached->second.text;

    Result<std::string> text = co_await attempt(load(agent, path, *status, stop));
    if (stop.stop_requested()) co_return aborted();
    if (!text) {
      skip(path, text.error().message);
      co_return nullptr;
    }
    cache_bytes_ += path.size() + text->size();
    if (cache_bytes_ > max_cache_bytes) {
      cache_.clear();
      cache_bytes_ = 0;
    }
    co_return (cache_[path] = {status->version, std::make_shared<std::string>(std::move(*text))}).text;
  }

  void skip(std::string_view path, std::string_view reason) override {
    if (told_.size() > max_remembered_notices) told_.clear();
    const auto [message, is_new] = told_.insert(fmt::format("skipping {}: {}", path, reason));
    if (is_new) ctx_.notice(*message);
  }

 private:
  struct Cached {
    std::string version;
    std::shared_ptr<const std::string> text;
  };

  Task<std::string> load(const Agent& agent, std::string path, os::FileStatus status, Stop stop) {
    if (status.kind != os::FileKind::file) co_return fail("NOT_REGULAR_FILE", "it is not a regular file");
    if (std::cmp_greater(status.size, max_file_bytes))
      co_return fail("TOO_LARGE", "it is larger than {} bytes", max_file_bytes);
    std::string bytes;
    if (os::is_within(os::normal_path(path), launch_.home)) {
      bytes = co_await os::read_file(path, max_file_bytes);
    } else if (Result<std::string> shared = read_if_shared(path)) {
      bytes = std::move(*shared);
    } else {
      bytes = (co_await fs_.read(policies_.for_session(agent.session()), path, 0, max_file_bytes, stop)).bytes;
    }
    co_return text::replace_all((co_await decode_text(bytes)).text, "\r\n", "\n");
  }

  // So that the first request need not wait for the sandbox to start.
  Result<std::string> read_if_shared(const std::string& path) {
    // Most paths hold no link, and resolving one costs more than reading the file.
    if (Result<std::string> bytes = read_linkless(path)) return bytes;
    return read_linkless(DSH_TRY(os::real_path(path)));
  }

  Result<std::string> read_linkless(const std::string& path) {
    if (unshared_.empty()) {
      const auto* sandbox = ctx_.find<Sandbox>();
      unshared_ = sandbox ? sandbox->hidden_paths() : std::vector<std::string>{"/"};
      unshared_.insert(unshared_.end(), {"/dev", "/proc"});
      burst_ended_.set(Millis(0), [this] { unshared_.clear(); });
    }
    const auto holds_it = [&](const std::string& folder) { return os::is_within(path, folder); };
    if (!path.starts_with('/') || path != os::normal_path(path) || std::ranges::any_of(unshared_, holds_it))
      return fail("FS_SANDBOX_DENIED", "only the sandbox can tell");
    return os::read_linkless_file(path, max_file_bytes);
  }

  const Context& ctx_;
  Fs& fs_;
  const SandboxPolicy& policies_;
  const Launch& launch_;
  StringMap<Cached> cache_;
  size_t cache_bytes_ = 0;
  std::unordered_set<std::string> told_;
  std::vector<std::string> unshared_;  // Kept for one burst of reads.
  Timer burst_ended_;
};

void apply(Context& ctx, Fs& fs, SandboxPolicy& policies, Launch& launch) {
  ctx.provide<TextFiles, CachedFiles>(ctx, fs, policies, launch);
}

// Other harnesses take `description: Use when: ...` and `argument-hint: [a] [b]` as text, and so people write them.
std::string with_quoted_values(std::string_view yaml) {
  std::string quoted;
  while (!yaml.empty()) {
    const std::string_view line = text::take_line(yaml);
    std::string_view value = line;
    const std::string_view key = text::take_until(value, ':');
    value = text::trim(value);
    const bool is_prose = key == "description" || key == "argument-hint" ||
                          (value.contains(": ") && !value.starts_with('[') && !value.starts_with('{') &&
                           key.find_first_of(" \t#") == std::string_view::npos);
    if (!is_prose || value.empty() || std::string_view("\"'|>").contains(value.front())) {
      quoted.append(line) += '\n';
      continue;
    }
    std::string prose(value);
    std::string line_ends = "\n";  // As many as before, so that errors name the right line.
    for (; yaml.starts_with(' '); line_ends += '\n') prose.append(" ").append(text::trim(text::take_line(yaml)));
    quoted += fmt::format("{}: {}{}", key, to_json_text(prose), line_ends);
  }
  return quoted;
}

}  // namespace

std::string project_root(const std::string& cwd, std::span<const std::string> markers) {
  for (std::string folder = cwd; folder.size() > 1; folder = os::parent_path(folder)) {
    for (const std::string& marker : markers) {
      if (os::is_listed(os::join_path(folder, marker))) return folder;
    }
  }
  return cwd;
}

Result<Markdown> parse_markdown(std::string_view text, std::string_view file_name) {
  std::string_view rest = text::trim(text);
  if (text::trim(text::take_line(rest)) != "---") return Markdown{nullptr, std::string(text::trim(text))};
  std::string yaml = "\n";  // In place of the first line, so that errors name the right one.
  while (!rest.empty()) {
    const std::string_view line = text::take_line(rest);
    if (line.starts_with("---") && text::trim(line) == "---")
      return Markdown{DSH_TRY(parse_yaml(with_quoted_values(yaml), file_name.substr(file_name.rfind('/') + 1))).value,
                      std::string(text::trim(rest))};
    yaml.append(line) += '\n';
  }
  return fail("INVALID_CONFIG", "its front matter has no closing line of ---");
}

Plugin text_files_plugin() { return define_plugin<apply>({.finds = {Sandbox::key}}); }

}  // namespace dsh
