#include "plugins/checkpoints/plan.h"

#include "base/text.h"

namespace dsh::checkpoint {
namespace {

constexpr int owner_access = 0700;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.contains('/') ? path.rfind('/') : 0); }

NodeKind kind_of(const Change& change) {
  return change.before.kind == NodeKind::absent ? change.after.kind : change.before.kind;
}

class Planner {
 public:
  Planner(Store& store, Snapshot now) : store_(store), now_(now) {}

  // Goes back from the newest change for as long as the path is as that change left it.
  Result<> take_back(const std::string& path, std::span<const Change* const> newest_first) {
    const Entry current = DSH_TRY(store_.entry(now_, path));
    Entry wanted = current;
    const Change* obstacle = nullptr;
    for (const Change* change : newest_first) {
      if (is_same(wanted, change->before)) {
        obstacle = nullptr;
      } else if (is_same(wanted, change->after) && current.gap == Gap::none && change->before.gap == Gap::none) {
        wanted = change->before;
        obstacle = nullptr;
      } else if (!obstacle) {
        obstacle = change;
      }
    }
    if (!is_same(wanted, current)) steps_[path] = {path, current, wanted};
    if (!obstacle) return {};
    if (std::optional<Remark> gap = gap_remark(*obstacle)) {
      plan_.not_covered.push_back(std::move(*gap));
    } else {
      keep(*obstacle, current.kind == NodeKind::absent && current.gap == Gap::none ? "deleted since" : "changed since");
    }
    return {};
  }

  // A move is taken back by removing one name and restoring the other. Without the second, the only copy would go.
  void keep_moved_in(const std::set<std::string>& older) {
    std::set<int64_t> restored;
    for (const auto& [path, step] : steps_) restored.insert(step.after.content);
    for (const std::string& path : older) {
      const auto step = steps_.find(path);
      if (step == steps_.end() || step->second.before.kind == NodeKind::folder ||
          restored.contains(step->second.before.content))
        continue;
      std::string moved = path;
      while (older.contains(std::string(folder_of(moved)))) moved.resize(folder_of(moved).size());
      const auto top = steps_.find(moved);
      if (top == steps_.end()) continue;
      keep(top->second, "moved here from a place that is not covered");
      steps_.erase(top);
      steps_.erase(steps_.lower_bound(moved + '/'), steps_.lower_bound(moved + static_cast<char>('/' + 1)));
    }
  }

  Result<Plan> finish() {
    DSH_TRY(keep_occupied_folders());
    for (auto step = steps_.begin(); step != steps_.end();) {
      if (step->second.after.kind == NodeKind::absent || DSH_TRY(will_be_folder(folder_of(step->first)))) {
        plan_.steps.push_back((step++)->second);
      } else {
        keep(step->second, "its folder has gone since");
        step = steps_.erase(step);
      }
    }
    std::ranges::sort(plan_.conflicts, {}, &Remark::path);
    return std::move(plan_);
  }

 private:
  void keep(const Change& change, std::string reason) {
    plan_.conflicts.push_back({shown_path(change.path, kind_of(change)), std::move(reason)});
  }

  Result<> keep_occupied_folders() {
    const auto goes = [&](const File& child) {
      const auto step = steps_.find(child.path);
      return step != steps_.end() && step->second.after.kind == NodeKind::absent;
    };
    for (auto step = steps_.end(); step != steps_.begin();) {
      const Change& change = (--step)->second;
      if (change.before.kind != NodeKind::folder || change.after.kind == NodeKind::folder) continue;
      if (std::ranges::all_of(DSH_TRY(store_.children(now_, change.path)), goes)) continue;
      keep(change, "it holds something that stays");
      step = steps_.erase(step);
    }
    return {};
  }

  Result<bool> will_be_folder(std::string_view path) {
    if (path.empty()) return true;
    const auto step = steps_.find(path);
    return (step == steps_.end() ? DSH_TRY(store_.entry(now_, path)) : step->second.after).kind == NodeKind::folder;
  }

  Store& store_;
  Snapshot now_;
  StringMap<Change> steps_;
  Plan plan_;
};

}  // namespace

std::vector<std::string> Plan::removed_paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, before, after] : steps) {
    if (before.kind != NodeKind::absent && before.kind != after.kind) paths.push_back(path);
  }
  return paths;
}

Result<Plan> plan_reversal(Store& store, Snapshot now, std::span<const Change> history,
                           const std::set<std::string>& older) {
  StringMap<std::vector<const Change*>> by_path;
  for (const auto& change : history) by_path[change.path].push_back(&change);
  for (auto& [path, changes] : by_path) std::ranges::reverse(changes);
  Planner planner(store, now);
  for (const auto& [path, changes] : by_path) DSH_TRY(planner.take_back(path, changes));
  planner.keep_moved_in(older);
  return planner.finish();
}

std::vector<Change> in_working_order(std::span<const Change> steps) {
  const auto opened = [](Entry entry) {
    if (entry.kind == NodeKind::folder) entry.mode |= owner_access;
    return entry;
  };
  const auto add = [](std::vector<Change>& list, Change change) {
    if (!is_same(change.before, change.after)) list.push_back(std::move(change));
  };
  std::vector<Change> outer_first;
  std::vector<Change> inner_first;
  for (const auto& [path, before, after] : steps) {
    add(outer_first, {path, before, opened(before)});
    const bool empties =
        after.kind == NodeKind::absent || (before.kind == NodeKind::folder && after.kind != before.kind);
    add(empties ? inner_first : outer_first, {path, opened(before), opened(after)});
    add(inner_first, {path, opened(after), after});
  }
  outer_first.insert(outer_first.end(), inner_first.rbegin(), inner_first.rend());
  return outer_first;
}

std::string pack_steps(std::span<const Change> steps) {
  Packer packer;
  for (const Change& step : steps) packer.text(step.path).entry(step.before).entry(step.after);
  return packer.take();
}

Result<std::vector<Change>> unpack_steps(std::string_view bytes) {
  std::vector<Change> steps;
  Unpacker packed(bytes);
  while (packed.has_more()) steps.push_back({std::string(packed.text()), packed.entry(), packed.entry()});
  DSH_TRY(packed.finish());
  return steps;
}

std::string shown_path(std::string_view path, NodeKind kind) {
  const bool is_text = text::printable(path) == path;
  std::string shown;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && letter != '\\' && (is_text || byte <= '~');
    shown += is_plain ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
  }
  return kind == NodeKind::folder ? shown + '/' : shown;
}

Remark gap_remark(std::string_view path, const Entry& entry) {
  constexpr std::array reasons{"",
                               "beyond the quota or the time limit",
                               "beyond the limit on entries or time",
                               "too large",
                               "ignored",
                               "version control",
                               "secret",
                               "unreadable",
                               "not a file",
                               "on another file system"};
  return {shown_path(path, entry.kind), reasons.at(static_cast<size_t>(entry.gap))};
}

std::optional<Remark> gap_remark(const Change& change) {
  if (change.before.gap == Gap::none && change.after.gap == Gap::none) return std::nullopt;
  return gap_remark(change.path, change.before.gap == Gap::none ? change.after : change.before);
}

}  // namespace dsh::checkpoint
