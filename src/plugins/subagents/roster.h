// What the logs say of delegation: a parent's has its children, and a child's how it was set up.
#pragma once

#include "plugins/session/core_events.h"

namespace dsh {

enum class ChildStatus : uint8_t { running, completed, failed, interrupted };
constexpr auto names_of(ChildStatus /*tag*/) {
  return std::to_array<std::string_view>({"running", "completed", "failed", "interrupted"});
}

enum class ChildMode : uint8_t { one_shot, continuable };
constexpr auto names_of(ChildMode /*tag*/) { return std::to_array<std::string_view>({"one-shot", "continuable"}); }

struct ChildRecord {
  std::string id;
  std::string parent_id;
  std::string call_id;
  std::string label;
  std::string provider;
  std::string model;
  ChildMode mode = ChildMode::one_shot;
  int depth = 1;
  ChildStatus status = ChildStatus::running;
  std::optional<Failure> error;
  Usage usage;
  std::optional<double> cost;
  int64_t children = 0;

  void describe(Fields& fields) {
    fields.required("sessionId", id);
    fields.required("parentSessionId", parent_id);
    fields.required("callId", call_id, "The parent's call that started it.");
    fields.required("label", label);
    fields.required("provider", provider, "Such as `spawn`, `fork` or `codex`.");
    fields.sparse("model", model);
    fields.required("mode", mode);
    fields.required("depth", depth, "1 for a child of a person's session.");
    fields.required("status", status, "Of its latest task.");
    fields.optional("error", error, "With `failed`.");
    fields.required("usage", usage, "Its own, without its children's.");
    fields.optional("cost", cost, "Its own, by the configured prices or as its product reports it.");
    fields.sparse("children", children, "How many it has started.");
  }
};

struct ToolFilter {
  std::optional<std::vector<std::string>> allow;
  std::vector<std::string> deny;

  bool operator==(const ToolFilter&) const = default;
  bool is_open() const { return !allow && deny.empty(); }
  bool admits(const std::string& tool) const;
  void describe(Fields& fields) {
    fields.optional("allow", allow, "Only the tools that match one of these patterns.");
    fields.sparse("deny", deny, "Not those that match one of these.");
  }
};

struct Worktree {
  std::string root;
  std::string base;  // The commit that it began with.

  std::string patch_file() const { return root + ".patch"; }
  void describe(Fields& fields) {
    fields.required("root", root);
    fields.required("base", base);
  }
};

namespace logged {

// In the parent, when a child starts a task and when it ends one.
struct ChildState : ChildRecord {
  static constexpr std::string_view type = "subagent/state";
  static constexpr bool ignorable = true;
};

struct ChildSetup {
  static constexpr std::string_view type = "subagent/setup";
  static constexpr bool ignorable = true;

  CallConfig model;
  std::string persona;
  std::vector<ToolFilter> filters;  // A tool must pass them all.
  std::optional<Worktree> worktree;

  void describe(Fields& fields) {
    fields.required("model", model);
    fields.sparse("persona", persona);
    fields.sparse("toolFilters", filters);
    fields.optional("worktree", worktree);
  }
};

struct ProviderState {
  static constexpr std::string_view type = "subagent/provider-state";
  static constexpr bool ignorable = true;

  Json state;

  void describe(Fields& fields) { fields.sparse("state", state); }
};

// What another product has used since the last such event.
struct OutsideUsage {
  static constexpr std::string_view type = "subagent/usage";
  static constexpr bool ignorable = true;

  std::string provider;
  std::string model;
  Usage usage;
  std::optional<double> cost;

  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("model", model);
    fields.required("usage", usage);
    fields.optional("cost", cost);
  }
};

}  // namespace logged

// A projection.
struct Roster {
  static constexpr std::string_view key = "subagents/1";

  std::vector<ChildRecord> records;  // Oldest first. A fork's log names its original's children too.
  std::optional<logged::ChildSetup> setup;
  Json provider_state;
  Seq turn_start = 0;

  const ChildRecord* find(std::string_view parent_id, std::string_view child_id) const;
  std::vector<ChildRecord> children_of(std::string_view parent_id) const;
  // After a crash this is true until the parent has an agent again.
  bool has_child_at_work(std::string_view parent_id) const;

  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.sparse("records", records);
    fields.optional("setup", setup);
    fields.sparse("providerState", provider_state);
    fields.required("turnStart", turn_start);
  }
};

}  // namespace dsh
