// The `rewind` service: shows what a session's turns changed, and takes it back. A conversation is rewound by a fork,
// so its plans, goals and summaries go back too, and the session itself stays whole.
#pragma once

#include "plugins/checkpoints/plan.h"
#include "plugins/session/sessions.h"

namespace dsh {

class Checkpoints;
class Context;
class SandboxPolicy;

enum class RewindPart : uint8_t { both, files, conversation };
constexpr auto names_of(RewindPart /*tag*/) {
  return std::to_array<std::string_view>({"both", "files", "conversation"});
}

struct RewindRequest {
  std::optional<int> turn;
  RewindPart restore = RewindPart::both;
  bool undo = false;

  void describe(Fields& fields) {
    fields.optional("turn", turn, "Go back to just before this turn. By default, the last.").at_least(1);
    fields.optional("restore", restore);
    fields.sparse("undo", undo, "Take back the latest rewind instead.");
  }
};

enum class FileAction : uint8_t { create, change, remove };
constexpr auto names_of(FileAction /*tag*/) { return std::to_array<std::string_view>({"create", "change", "delete"}); }

struct ChangedFile {
  std::string path;
  FileAction action = FileAction::change;
  std::string patch;

  static ChangedFile of(const checkpoint::Change& change);
  void describe(Fields& fields) {
    fields.required("path", path, "In the workspace. A folder ends in a slash, and odd bytes are `\\xNN`.");
    fields.required("action", action);
    fields.sparse("patch", patch, "In a diff: unified hunks, or a line that says why there are none.");
  }
};

struct RewindReport {
  std::string preview_id;
  int turn = 0;
  std::string prompt;
  bool undo = false;
  bool applied = false;
  bool conversation = false;
  std::string session_id;
  std::vector<ChangedFile> files;
  std::vector<checkpoint::Remark> conflicts;
  std::vector<checkpoint::Remark> not_covered;
  std::vector<checkpoint::Remark> failed;
  std::vector<std::string> warnings;

  bool does_nothing() const { return files.empty() && !conversation; }
  // For a person: all of it, or only what the preview could not say.
  std::string text() const;
  std::string outcome() const;
  void describe(Fields& fields) {
    fields.required("previewId", preview_id, "Stays the same for as long as the rewind would do the same.");
    fields.required("turn", turn);
    fields.sparse("prompt", prompt, "The start of that turn's prompt.");
    fields.sparse("undo", undo);
    fields.required("applied", applied);
    fields.required("conversation", conversation, "Whether the conversation moves to another session.");
    fields.required("sessionId", session_id, "Once applied, the session to go on in.");
    fields.required("files", files);
    fields.required("conflicts", conflicts, "Kept, since somebody has changed them after the turn.");
    fields.required("notCovered", not_covered, "Left alone. Those known to have changed come first.");
    fields.required("failed", failed);
    fields.required("warnings", warnings);
  }
};

struct SessionDiff {
  std::vector<ChangedFile> files;
  std::vector<checkpoint::Remark> not_covered;
  std::vector<std::string> warnings;

  std::string text() const;
  void describe(Fields& fields) {
    fields.required("files", files);
    fields.required("notCovered", not_covered, "Changed, but in no checkpoint.");
    fields.required("warnings", warnings);
  }
};

struct TurnSummary {
  int turn = 0;
  std::string prompt;
  std::optional<int64_t> changes;

  std::string line() const;
  void describe(Fields& fields) {
    fields.required("turn", turn);
    fields.required("prompt", prompt, "Its start.");
    fields.optional("changes", changes, "How many paths it changed, if that is known.");
  }
};

// Methods fail with NOTHING_TO_REWIND, or INVALID_BOUNDARY for a turn that the session does not have.
class Rewind {
 public:
  static constexpr std::string_view key = "rewind";

  Rewind(const Context& ctx, Checkpoints& checkpoints, Sessions& sessions, SandboxPolicy& policies)
      : ctx_(ctx), checkpoints_(checkpoints), sessions_(sessions), policies_(policies) {}

  // These three change nothing, and the session may be open in another process.
  Task<std::vector<TurnSummary>> list(std::string id);
  // Of the whole session, unless a turn is named. Zero names the last.
  Task<SessionDiff> diff(std::string id, std::optional<int> turn, Stop stop);
  Task<RewindReport> preview(std::string id, RewindRequest request, Stop stop);

  // Also fails with SESSION_BUSY, READ_ONLY, or PREVIEW_STALE if a `preview_id` is given and no longer holds.
  Task<RewindReport> apply(Session& session, RewindRequest request, std::string preview_id, Stop stop);
  // Makes `id` the latest session of its folder, ahead of all that `left` has logged.
  Task<> move_on(Session& left, std::string id);

 private:
  struct Turn;
  struct Timeline;
  struct Prepared;

  Task<Timeline> read(std::string id);
  Task<Prepared> prepare(std::string id, RewindRequest request, Stop stop);
  Task<> restore(Prepared& prepared, Stop stop);
  Task<> fork(const Session& session, const Prepared& prepared);
  Task<> tell_model(std::string id, std::string text);

  const Context& ctx_;
  Checkpoints& checkpoints_;
  Sessions& sessions_;
  SandboxPolicy& policies_;
};

// What `/rewind` and `dsh rewind` both take.
struct RewindWords {
  std::optional<std::string> turn;
  bool files = false;
  bool conversation = false;
  bool undo = false;
  bool list = false;
  bool yes = false;

  // Fails with USAGE.
  Result<RewindRequest> request() const;
};
Result<int> parse_turn(std::string_view word);

}  // namespace dsh
