// Files that exist only in this process, for evaluating the file tools without a disk.
#include "base/os/file.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/fs/fs.h"

namespace dsh {
namespace {

struct Config {
  StringMap<std::string> files;

  void describe(Fields& fields) {
    fields.sparse("files", files, "The starting content, by path from the launch folder.");
  }
};

class MemoryFs : public Fs {
 public:
  Task<std::vector<std::optional<FileInfo>>> stat(Policy /*policy*/, std::vector<std::string> paths,
                                                  Stop /*stop*/) override {
    std::vector<std::optional<FileInfo>> infos;
    for (const std::string& path : paths) {
      const FileSlice* file = find(path);
      infos.push_back(file ? std::optional(file->info) : std::nullopt);
    }
    co_return infos;
  }

  Task<FileSlice> read(Policy /*policy*/, std::string path, int64_t offset, size_t max_bytes, Stop /*stop*/) override {
    const FileSlice* file = find(path);
    if (!file) co_return fail("FS_NOT_FOUND", "{}: No such file", path);
    co_return {file->info, file->bytes.substr(std::min(static_cast<size_t>(offset), file->bytes.size()), max_bytes)};
  }

  Task<FileInfo> write(Policy policy, std::string path, std::string bytes, Precondition precondition,
                       Stop /*stop*/) override {
    if (policy.mode == SandboxMode::read_only) co_return fail("FS_SANDBOX_DENIED", "{}: Read-only file system", path);
    const FileSlice* file = find(path);
    co_await precondition.check(path, file ? &file->info.version : nullptr);
    co_return store(path, std::move(bytes));
  }

  FileInfo store(const std::string& path, std::string bytes) {
    const FileInfo info{os::normal_path(path), FileType::file, std::ssize(bytes), os::now_ms() * 1'000'000,
                        os::random_uuid()};
    files_[info.path] = {info, std::move(bytes)};
    return info;
  }

 private:
  const FileSlice* find(const std::string& path) const {
    const auto found = files_.find(os::normal_path(path));
    return found == files_.end() ? nullptr : &found->second;
  }

  StringMap<FileSlice> files_;
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  auto& fs = ctx.provide<Fs, MemoryFs>();
  for (const auto& [path, content] : config.files) fs.store(os::join_path(launch.cwd, path), content);
}

}  // namespace

Plugin fs_memory_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
