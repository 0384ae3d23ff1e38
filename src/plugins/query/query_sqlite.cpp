// `session-query-sqlite`: answers from an index, which each call first checks against the store.
#include <algorithm>
#include <bit>

#include "base/os/folder.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/query/indexer.h"

namespace dsh {
namespace {

using namespace query;

constexpr std::string_view default_path = "cache/session-index.db";
constexpr Millis lock_poll{5};
constexpr int most_lock_polls = 12'000;
constexpr Millis purge_delay{500};  // One purge serves a run of deletions.

enum class OpenAt : uint8_t { startup, first_search, never };
constexpr auto names_of(OpenAt /*tag*/) {
  return std::to_array<std::string_view>({"startup", "first-search", "never"});
}

struct Config {
  std::string path{default_path};
  OpenAt open_at = OpenAt::first_search;
  int default_limit = 20;
  int snippet_chars = 240;

  void describe(Fields& fields) {
    fields.optional("path", path, "The index, relative to the home; or :memory: to keep none.");
    fields.optional("openAt", open_at, "`never` turns search off. Otherwise the index opens on first use.");
    fields.optional("defaultLimit", default_limit, "How many sessions a search gives unless told.").at_least(1);
    fields.optional("snippetChars", snippet_chars, "The longest excerpt of a match.").at_least(1);
  }
};

Terms::Set terms_of(std::span<const Passage> passages) {
  Terms::Set terms = 0;
  for (const Passage& passage : passages) terms |= passage.terms;
  return terms;
}

// The accepted event with the most terms, if the accepted events have all terms between them. Blocks.
Result<std::optional<EventText>> best_event(Index& index, const Terms& terms, std::vector<Passage> passages,
                                            const EventFilter& filter, std::span<const Seq> surface) {
  std::ranges::sort(passages, {}, [](const Passage& one) { return std::pair(-std::popcount(one.terms), one.id); });
  std::optional<EventText> best;
  Terms::Set in_best = 0;
  Terms::Set seen = 0;
  for (const Passage& passage : passages) {
    if ((passage.terms & ~seen) == 0) continue;
    DSH_TRY(index.read_passage(passage.id, [&](EventText& event) {
      const Terms::Set found = filter.accepts(event, surface) ? terms.found_in(event.text) : 0;
      seen |= found;
      if (std::popcount(found) > std::popcount(in_best)) {
        best = std::move(event);
        in_best = found;
      }
      return found != passage.terms;
    }));
  }
  return seen == terms.all() ? best : std::nullopt;
}

class SqliteQuery : public SessionQuery {
 public:
  SqliteQuery(Context& ctx, const Config& config, SessionStore& store, Sessions& sessions, const Launch& launch)
      : ctx_(ctx),
        config_(config),
        store_(store),
        sessions_(sessions),
        path_(config.path == sqlite::Database::in_memory ? config.path : os::join_path(launch.home, config.path)) {}

  Task<std::vector<SessionRecord>> list(Stop stop) override {
    std::vector<SessionRecord> records;
    co_await with_any_index(stop, [&](Index& index, Indexer& indexer) -> Task<> {
      co_await blocking([&] { return index.commit(); });
      records.reserve(indexer.current().size());
      for (const auto& [entry, stamp] : indexer.current()) records.push_back(std::move(entry->record));
    });
    co_return records;
  }

  Task<SearchResult> search(SearchRequest request, Stop stop) override {
    if (config_.open_at == OpenAt::never)
      co_return fail("SESSION_QUERY_SEARCH_DISABLED",
                     "search is off: the row session-query-sqlite has `openAt: never`");
    const Terms terms = co_await Terms::parse(request.text);
    SearchResult result;
    co_await with_any_index(stop, [&](Index& index, Indexer& indexer) -> Task<> {
      co_await indexer.update_texts();
      result = co_await find(index, indexer, terms, request, stop);
    });
    co_return result;
  }

  Task<int64_t> reclaim(bool dry_run, Stop stop) override {
    int64_t bytes = 0;
    if (!Index::is_index_file(path_)) co_return bytes;
    co_await with_any_index(stop, [&](Index& index, Indexer& /*indexer*/) {
      return blocking([&] -> Result<> {
        if (!dry_run) DSH_TRY(index.commit());
        bytes = DSH_TRY(index.unused_bytes());
        return dry_run || bytes == 0 ? Result<>() : index.shrink();
      });
    });
    co_return bytes;
  }

  void purge_soon() {
    if (!Index::is_index_file(path_) || std::exchange(purge_due_, true)) return;
    ctx_.spawn([this] -> Task<> {
      std::ignore = co_await attempt(sleep_for(purge_delay, ctx_.stop()));
      purge_due_ = false;
      const Work commit = [](Index& index, Indexer& /*indexer*/) {
        return blocking([&index] { return index.commit(); });
      };
      if (!co_await attempt(with_index(path_, false, {}, commit))) co_await discard();
    });
  }

 private:
  using Work = std::function<Task<>(Index&, Indexer&)>;

  Task<SearchResult> find(Index& index, const Indexer& indexer, const Terms& terms, const SearchRequest& request,
                          Stop stop) {
    std::vector<Passage> passages;
    co_await blocking([&] -> Result<> {
      DSH_TRY(index.commit());
      passages = DSH_TRY(index.find(terms));
      return {};
    });
    const size_t limit = request.limit.value_or(config_.default_limit);
    SearchResult result;
    for (const auto& [entry, stamp] : indexer.current()) {
      const SessionRecord& record = entry->record;
      result.unreadable += record.fault.empty() ? 0 : 1;
      if (result.has_more || !record.fault.empty()) continue;
      const auto own =
          std::ranges::equal_range(passages, entry->key, {}, [](const Passage& one) { return one.id >> passage_bits; });
      if (terms_of(own) != terms.all() || (request.wants_session && !request.wants_session(record))) continue;
      if (stop.stop_requested()) co_await aborted();
      Surface surface;
      if (!request.events.surfaces.empty())
        surface = (co_await attempt(sessions_.inspect<Surface>(record.id))).value_or(Surface());
      co_await blocking([&] -> Result<> {
        auto event = DSH_TRY(best_event(index, terms, {own.begin(), own.end()}, request.events, surface.seqs));
        result.has_more = event && result.hits.size() == limit;
        if (!event || result.has_more) return {};
        event->text = terms.snippet(event->text, static_cast<size_t>(config_.snippet_chars));
        result.hits.push_back({record, std::move(*event)});
        return {};
      });
    }
    co_return result;
  }

  // A damaged index is made anew. One that cannot be kept, as on a full disk, is made in memory.
  Task<> with_any_index(Stop stop, Work work) {
    const std::string memory(sqlite::Database::in_memory);
    if (!os::status(store_.location()) && !os::status(path_)) co_return co_await with_index(memory, false, stop, work);
    Result<> outcome = co_await attempt(with_index(path_, false, stop, work));
    if (!outcome && outcome.error().code == "DAMAGED") outcome = co_await attempt(with_index(path_, true, stop, work));
    if (outcome || outcome.error().code == "ABORTED") co_return co_await outcome;
    co_await with_index(memory, false, stop, work);
    ctx_.notice("the session index cannot be kept, which makes listing and searching slow: " + outcome.error().message);
  }

  Task<> with_index(std::string path, bool anew, Stop stop, Work work) {
    os::Fd held;
    if (path != sqlite::Database::in_memory) held = co_await lock(stop);
    std::optional<Index> index;
    co_await blocking([&] -> Result<> {
      if (anew) DSH_TRY(discard());
      index = DSH_TRY(Index::open(path));
      return {};
    });
    Indexer indexer(*index, store_, sessions_, stop);
    co_await indexer.update_records();
    co_await work(*index, indexer);
  }

  // One caller at a time, in this process or any other, from its look at the store to its answer.
  Task<os::Fd> lock(Stop stop) const {
    co_await os::make_private_directories(os::parent_path(path_));
    for (int polls = 0;; ++polls) {
      Result<os::Fd> held = os::lock_byte(path_ + "-lock", 0);
      if (held || held.error().code != "LOCKED" || polls == most_lock_polls) co_return co_await std::move(held);
      co_await sleep_for(lock_poll, stop);
    }
  }

  // A path that the user chose may hold something else.
  Result<> discard() const {
    if (config_.path != default_path && !Index::is_index_file(path_))
      return fail("INVALID_CONFIG", "{} is not a session index; choose another path", path_);
    DSH_TRY(os::remove_tree(path_));
    return os::remove_tree(path_ + "-journal");
  }

  Context& ctx_;
  const Config& config_;
  SessionStore& store_;
  Sessions& sessions_;
  std::string path_;
  bool purge_due_ = false;
};

void apply(Context& ctx, const Config& config, SessionStore& store, Sessions& sessions, Launch& launch) {
  auto& provider = ctx.provide<SessionQuery, SqliteQuery>(ctx, config, store, sessions, launch);
  ctx.on<SessionDeleted>([&provider](const SessionDeleted& /*event*/) -> Task<> { co_return provider.purge_soon(); });
}

}  // namespace

Plugin session_query_sqlite_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
