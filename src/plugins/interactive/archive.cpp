// Archiving is a mark beside the log, so it needs no lock and does not make a session the latest.
#include "base/bytes.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"

namespace dsh {
namespace {

constexpr size_t max_id_bytes = 4096;

struct Archive : api::OfSession {
  static constexpr std::string_view method = "session/archive";
  static constexpr std::string_view doc = "Marks a session as put away, or takes the mark off. Nothing else changes.";
  using Reply = Nothing;

  bool archived = true;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.optional("archived", archived);
  }
};

struct ListArchived : Nothing {
  static constexpr std::string_view method = "archive/list";
  static constexpr std::string_view doc = "The sessions that are marked as put away.";

  struct Reply {
    std::vector<std::string> ids;

    void describe(Fields& fields) { fields.required("sessionIds", ids); }
  };
};

struct Marks {
  std::string folder;
  Sessions& sessions;

  std::string path_of(const std::string& id) const { return os::join_path(folder, sha256_hex(id)); }

  Task<Nothing> set(Archive params, ApiClient& client) const {
    const std::string& id = params.session_id;
    if (params.archived) co_await sessions.open(id, Access::read);
    co_await blocking(
        [&] { return params.archived ? os::publish_private_file(path_of(id), id) : os::remove_tree(path_of(id)); });
    client.host().announce_activity();
    co_return {};
  }

  Task<ListArchived::Reply> list(ListArchived /*params*/, ApiClient& /*client*/) const {
    ListArchived::Reply reply;
    co_await blocking([&] {
      for (const std::string& name : os::list_directory(folder)) {
        if (Result<std::string> id = os::read_file(os::join_path(folder, name), max_id_bytes))
          reply.ids.push_back(std::move(*id));
      }
      return Result<>();
    });
    co_return reply;
  }
};

Result<> apply(Context& ctx, Api& api, Sessions& sessions, Launch& launch) {
  const auto* marks = &ctx.own<Marks>(launch.home + "/archived", sessions);
  ctx.on<SessionDeleted>(
      [marks](const SessionDeleted& deleted) -> Task<> { co_await os::remove_tree(marks->path_of(deleted.id)); });
  DSH_TRY(api.add<Archive>(ctx, std::bind_front(&Marks::set, marks)));
  DSH_TRY(api.add<ListArchived>(ctx, std::bind_front(&Marks::list, marks), {.bulky = true}));
  return {};
}

}  // namespace

Plugin api_archive_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
