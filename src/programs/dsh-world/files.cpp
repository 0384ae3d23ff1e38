#include "programs/dsh-world/files.h"

#include "base/os/file.h"
#include "plugins/world/protocol.h"

namespace dsh::world {
namespace {

FileInfo info_of(std::string path, const os::FileStatus& status) {
  FileType type = FileType::other;
  if (status.kind == os::FileKind::file) type = FileType::file;
  if (status.kind == os::FileKind::directory) type = FileType::directory;
  return {std::move(path), type, status.size, status.modified_ns, status.version};
}

RpcPeer::Replied<Stat> stat_files(Stat request, std::string /*bytes*/) {
  Stat::Reply reply;
  for (const std::string& path : request.paths) {
    const Result<os::FileStatus> status = os::status(path);
    reply.push_back(status && !path.contains('\0') ? std::optional(info_of("", *status)) : std::nullopt);
  }
  co_return {std::move(reply), {}};
}

RpcPeer::Replied<Read> read_file(Read request, std::string /*bytes*/) {
  const os::File file = co_await os::File::open_to_read(co_await os::real_path(request.path));
  // Taken before reading, so that a change during the read makes this version stale.
  FileInfo info = info_of(file.path(), co_await file.status());
  co_return {std::move(info), co_await file.read(request.offset, static_cast<size_t>(request.max_bytes))};
}

RpcPeer::Replied<Write> write_file(Auditor& auditor, Write request, std::string bytes) {
  const std::string path = co_await os::real_path(request.path);
  co_await auditor.before_writing(path);
  const os::FileStatus saved = co_await os::save_file(path, bytes, [&](const std::optional<os::FileStatus>& current) {
    return request.precondition.check(path, current ? &current->version : nullptr);
  });
  co_return {info_of(path, saved), {}};
}

}  // namespace

void serve_files(RpcPeer& peer, Auditor& auditor) {
  peer.serve<Stat>(stat_files);
  peer.serve<Read>(read_file);
  peer.serve<Write>(std::bind_front(write_file, std::ref(auditor)));
}

}  // namespace dsh::world
