// `session_trace`, `session_event_trace` and `session_event_read`.
#include <algorithm>

#include "base/text.h"
#include "plugins/query/session_tools.h"

namespace dsh::query {
namespace {

constexpr size_t neighbour_bytes = 200;

struct Relative {
  std::string id;
  std::string title;
  std::string parent;

  void describe(Fields& fields) {
    fields.required("sessionId", id);
    fields.required("title", title);
    fields.sparse("parentSessionId", parent);
  }
};

struct Lineage {
  Relative session;
  std::vector<Relative> ancestors;  // Nearest first.
  std::vector<Relative> descendants;
  bool has_hidden_ancestor = false;

  std::string render() const {
    std::string text = fmt::format("Session {} {}", session.id, to_json_text(session.title));
    for (const Relative& one : ancestors) text += fmt::format("\nAncestor {} {}", one.id, to_json_text(one.title));
    if (has_hidden_ancestor) text += "\nAn earlier ancestor is deleted, or outside this workspace.";
    for (const Relative& one : descendants)
      text += fmt::format("\nDescendant {} {}, from {}", one.id, to_json_text(one.title), one.parent);
    return text;
  }
  void describe(Fields& fields) {
    fields.required("session", session);
    fields.required("ancestors", ancestors);
    fields.required("descendants", descendants);
    fields.required("hasHiddenAncestor", has_hidden_ancestor);
  }
};

Task<Lineage> trace_session(const History& history, const Target& target, ToolCall& call) {
  const SessionHeader header = (co_await history.open(target, call))->header();
  StringMap<SessionRecord> unvisited;  // Each is taken once, so that a cycle in edited logs ends.
  for (SessionRecord& record : co_await history.query.list(call.stop)) {
    if (record.cwd == header.cwd) unvisited.emplace(record.id, record);
  }
  Lineage lineage{{header.id, unvisited[header.id].summary.title}};
  unvisited.erase(header.id);
  for (std::string parent = header.parent_session; !parent.empty();) {
    const auto found = unvisited.extract(parent);
    lineage.has_hidden_ancestor = found.empty();
    if (found) lineage.ancestors.push_back({parent, found.mapped().summary.title});
    parent = found ? found.mapped().parent : "";
  }
  std::multimap<std::string_view, const SessionRecord*> children;
  for (const auto& [id, record] : unvisited) children.emplace(record.parent, &record);
  for (size_t next = 0; next <= lineage.descendants.size(); ++next) {
    const std::string parent = next == 0 ? header.id : lineage.descendants[next - 1].id;
    while (const auto child = children.extract(parent))
      lineage.descendants.push_back({child.mapped()->id, child.mapped()->summary.title, parent});
  }
  co_return lineage;
}

struct EventTarget : Target {
  Seq seq = 0;

  Failed not_found() const { return fail("SESSION_QUERY_EVENT_NOT_FOUND", "that session has no event {}", seq); }
  void describe(Fields& fields) {
    Target::describe(fields);
    fields.required("seq", seq).between(0, 1e15);
  }
};

struct EventTrace {
  EventLine event;
  std::vector<Seq> sources;
  std::vector<Seq> derived;
  std::vector<Seq> replaced;
  std::vector<Seq> replacement_chain;  // What took its place, then what took that one's, and so on.

  std::string render() const {
    return fmt::format("{}\nMade from: {}\nUsed by: {}\nIt replaced: {}\nReplaced, in turn, by: {}", event.line(),
                       to_json_text(sources), to_json_text(derived), to_json_text(replaced),
                       to_json_text(replacement_chain));
  }
  void describe(Fields& fields) {
    fields.required("event", event);
    fields.required("sourceEventSeqs", sources);
    fields.required("derivedEventSeqs", derived);
    fields.required("replacedEventSeqs", replaced);
    fields.required("replacementChain", replacement_chain);
  }
};

Task<EventTrace> trace_event(const History& history, const EventTarget& target, ToolCall& call) {
  const auto log = co_await history.open(target, call);
  EventTrace trace;
  std::optional<EventText> found;
  Surface surface;
  co_await scan(*log, call.stop, [&](const SessionEvent& event) {
    const auto first = event.replaces ? std::ranges::find(surface.seqs, event.replaces->start) : surface.seqs.end();
    const auto last = event.replaces ? std::find(first, surface.seqs.end(), event.replaces->end) : first;
    const std::vector<Seq> replaced(first, last == surface.seqs.end() ? first : last + 1);
    const Seq followed = trace.replacement_chain.empty() ? target.seq : trace.replacement_chain.back();
    if (std::ranges::count(replaced, followed) > 0) trace.replacement_chain.push_back(event.seq);
    if (event.sources && std::ranges::count(*event.sources, target.seq) > 0) trace.derived.push_back(event.seq);
    if (event.seq == target.seq) {
      found = EventText::of(event);
      trace.sources = event.sources.value_or(std::vector<Seq>());
      trace.replaced = replaced;
    }
    surface.apply(event);
    return true;
  });
  if (!found) co_return target.not_found();
  found->text = text::one_line(found->text, neighbour_bytes);
  trace.event = EventLine::of(*found, surface_of(found->seq, found->on_surface, surface.seqs));
  co_return trace;
}

struct ReadArgs : EventTarget {
  int before = 0;
  int after = 0;

  void describe(Fields& fields) {
    EventTarget::describe(fields);
    fields.optional("before", before, "How many earlier events to list, apart from stream chunks.").between(0, 50);
    fields.optional("after", after).between(0, 50);
  }
};

struct EventRead {
  Json event;
  std::vector<EventLine> before;
  std::vector<EventLine> after;

  std::string render() const {
    std::string text;
    for (const EventLine& line : before) text += line.line() + '\n';
    text += to_json_text(event);
    for (const EventLine& line : after) text += '\n' + line.line();
    return text;
  }
  void describe(Fields& fields) {
    fields.required("event", event);
    fields.required("before", before);
    fields.required("after", after);
  }
};

Task<EventRead> read_event(const History& history, const ReadArgs& args, ToolCall& call) {
  const auto log = co_await history.open(args, call);
  EventRead read;
  co_await scan(*log, call.stop, [&](const SessionEvent& event) {
    if (event.seq == args.seq) {
      read.event = to_json(event);
      read.event.get_object().erase("sourceEventSeqs");  // One for each chunk; session_event_trace gives them.
    } else if (event.type != logged::AssistantChunk::type) {
      EventText neighbour = EventText::of(event);
      neighbour.text = text::one_line(neighbour.text, neighbour_bytes);
      (event.seq < args.seq ? read.before : read.after).push_back(EventLine::of(std::move(neighbour)));
      if (std::ssize(read.before) > args.before) read.before.erase(read.before.begin());
    }
    return event.seq < args.seq || std::ssize(read.after) < args.after;
  });
  if (read.event.is_null()) co_return args.not_found();
  co_return read;
}

}  // namespace

Result<> add_trace_tools(Context& ctx, Tools& tools, const History& history) {
  DSH_TRY(tools.add(
      ctx,
      Tool<Target, Lineage>{
          .name = "session_trace",
          .description = "List the sessions that a session was forked or delegated from, and those that came from it.",
          .concurrency = Concurrency::parallel,
          .run = std::bind_front(trace_session, std::cref(history)),
          .render = &Lineage::render}));
  DSH_TRY(tools.add(
      ctx, Tool<EventTarget, EventTrace>{
               .name = "session_event_trace",
               .description = "Show which events one event was made from, which it replaced, and which replaced it.",
               .concurrency = Concurrency::parallel,
               .run = std::bind_front(trace_event, std::cref(history)),
               .render = &EventTrace::render}));
  DSH_TRY(tools.add(
      ctx, Tool<ReadArgs, EventRead>{
               .name = "session_event_read",
               .description = "Read one event of a session whole, with a line about each neighbour that you ask for.",
               .concurrency = Concurrency::parallel,
               .run = std::bind_front(read_event, std::cref(history)),
               .render = &EventRead::render}));
  return {};
}

}  // namespace dsh::query
