// The API's methods for checkpoints.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"
#include "plugins/checkpoints/rewind.h"

namespace dsh {
namespace {

struct ListCheckpoints : api::OfSession {
  static constexpr std::string_view method = "session/checkpoints";
  static constexpr std::string_view doc = "The turns that a session can be rewound to.";

  struct Reply {
    std::vector<TurnSummary> turns;

    void describe(Fields& fields) { fields.required("turns", turns); }
  };
};

struct ShowDiff : api::OfSession {
  static constexpr std::string_view method = "session/diff";
  static constexpr std::string_view doc = "What a turn, or the whole session, changed in the workspace.";
  using Reply = SessionDiff;

  std::optional<int> turn;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.optional("turn", turn, "By default, all.").at_least(1);
  }
};

struct PreviewRewind : api::OfSession {
  static constexpr std::string_view method = "session/rewind/preview";
  static constexpr std::string_view doc = "Says what `session/rewind` would do, and changes nothing.";
  using Reply = RewindReport;

  RewindRequest request;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    request.describe(fields);
  }
};

struct ApplyRewind : PreviewRewind {
  static constexpr std::string_view method = "session/rewind";
  static constexpr std::string_view doc = "Restores the files, the conversation or both, or undoes that.";

  std::string preview_id;

  void describe(Fields& fields) {
    PreviewRewind::describe(fields);
    fields.sparse("previewId", preview_id, "Fail with PREVIEW_STALE unless it would still do as that preview said.");
  }
};

Result<> apply(Context& ctx, Api& api, Rewind& rewind) {
  DSH_TRY(api.add<ListCheckpoints>(ctx, [&](ListCheckpoints params, ApiClient&) -> Task<ListCheckpoints::Reply> {
    co_return {co_await rewind.list(std::move(params.session_id))};
  }));
  const auto diff = [&](ShowDiff params, ApiClient& client) {
    return rewind.diff(std::move(params.session_id), params.turn, client.last_stop());
  };
  const auto preview = [&](PreviewRewind params, ApiClient& client) {
    return rewind.preview(std::move(params.session_id), params.request, client.last_stop());
  };
  const auto restore = [&](ApplyRewind params, ApiClient& client) -> Task<RewindReport> {
    const Lease lease = co_await client.open({std::move(params.session_id)});
    co_return co_await rewind.apply(lease->session(), params.request, std::move(params.preview_id), client.last_stop());
  };
  DSH_TRY(api.add<ShowDiff>(ctx, diff, {.bulky = true}));
  DSH_TRY(api.add<PreviewRewind>(ctx, preview, {.bulky = true}));
  DSH_TRY(api.add<ApplyRewind>(ctx, restore));
  return {};
}

}  // namespace

Plugin api_rewind_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
