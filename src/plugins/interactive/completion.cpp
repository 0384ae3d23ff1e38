// Completes the paths that a person types.
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh {
namespace {

constexpr size_t max_matches = 50;
constexpr size_t max_listing_bytes = 16 << 20;
constexpr Millis listing_limit{3000};
constexpr Millis listing_life{5000};

struct Paths {
  std::vector<std::string> paths;

  void describe(Fields& fields) { fields.required("paths", paths, "The best 50 at most."); }
};

struct FindFiles {
  static constexpr std::string_view method = "file/complete";
  static constexpr std::string_view doc = "The files of a workspace whose paths hold these letters, in this order.";
  using Reply = Paths;

  std::string cwd;
  std::string text;

  void describe(Fields& fields) {
    fields.required("cwd", cwd);
    fields.required("text", text);
  }
};

struct FindFolders {
  static constexpr std::string_view method = "folder/complete";
  static constexpr std::string_view doc = "The folders whose paths start with this text.";
  using Reply = Paths;

  std::string text;

  void describe(Fields& fields) { fields.required("text", text); }
};

// Lower is better. Both are in lower case.
std::optional<int> rank(std::string_view path, std::string_view wanted) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with(wanted) || path.starts_with(wanted)) return 0;
  if (path.contains(wanted)) return name.contains(wanted) ? 1 : 2;
  for (const char letter : path) wanted.remove_prefix(wanted.starts_with(letter) ? 1 : 0);
  return wanted.empty() ? std::optional(3) : std::nullopt;
}

class FileFinder {
 public:
  FileFinder(Subprocess& subprocess, SandboxPolicy& policies) : subprocess_(subprocess), policies_(policies) {}

  Task<Paths> find(FindFiles params, ApiClient& client) {
    const std::string cwd = co_await client.host().workspace(params.cwd);
    if (cwd != listed_cwd_) co_await list(cwd, client.stop());
    const std::string wanted = text::lower_ascii(params.text);
    std::vector<std::tuple<int, size_t, std::string_view>> found;
    for (std::string_view rest = listing_; !rest.empty();) {
      const std::string_view path = text::take_until(rest, '\0');
      if (const auto place = rank(text::lower_ascii(path), wanted)) found.emplace_back(*place, path.size(), path);
    }
    const auto end = found.begin() + static_cast<ptrdiff_t>(std::min(found.size(), max_matches));
    std::ranges::partial_sort(found, end);
    Paths best;
    for (const auto& [place, size, path] : std::span(found.begin(), end)) best.paths.emplace_back(path);
    co_return best;
  }

 private:
  // In the sandbox, so that it offers nothing that the model could not read.
  Task<> list(std::string cwd, Stop stop) {
    std::string listing;
    Canceller enough(stop);
    const auto collect = [&](OutputStream stream, std::string_view bytes) {
      if (stream == OutputStream::out) listing += bytes;
      if (listing.size() > max_listing_bytes) enough.cancel();
    };
    co_await subprocess_.run({.argv = {"rg", "--no-config", "--files", "--null", "--hidden", "--glob", "!.git"},
                              .cwd = cwd,
                              .policy = policies_.for_folder(cwd),
                              .timeout = listing_limit,
                              .on_output = collect,
                              .stop = enough.token()});
    listing_ = listing.substr(0, listing.rfind('\0') + 1);
    listed_cwd_ = std::move(cwd);
    expiry_.set(listing_life, [this] {
      listed_cwd_.clear();
      std::string().swap(listing_);
    });
  }

  Subprocess& subprocess_;
  SandboxPolicy& policies_;
  std::string listed_cwd_;
  std::string listing_;
  Timer expiry_;
};

Task<Paths> find_folders(FindFolders params, ApiClient& /*client*/) {
  const std::string typed = os::expand_home(params.text);
  const std::string parent = typed.substr(0, typed.rfind('/') + 1);
  const std::string start = text::lower_ascii(typed.substr(parent.size()));
  Paths found;
  co_await blocking([&] {
    for (const std::string& name : os::list_directory(parent)) {
      if (found.paths.size() == max_matches) break;
      if (!text::lower_ascii(name).starts_with(start) || (start.empty() && name.starts_with('.'))) continue;
      if (const auto status = os::status(parent + name); status && status->kind == os::FileKind::directory)
        found.paths.push_back(parent + name);
    }
    return Result<>();
  });
  co_return found;
}

Result<> apply(Context& ctx, Api& api, Subprocess& subprocess, SandboxPolicy& policies) {
  DSH_TRY(api.add<FindFiles>(ctx, std::bind_front(&FileFinder::find, &ctx.own<FileFinder>(subprocess, policies))));
  DSH_TRY(api.add<FindFolders>(ctx, find_folders));
  return {};
}

}  // namespace

Plugin api_completion_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
