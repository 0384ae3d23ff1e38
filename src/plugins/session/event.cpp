#include "plugins/session/core_events.h"

namespace dsh {
namespace {

struct Envelope {
  SessionEvent& event;
  Json surface_op;

  // All but the data, whose codec depends on the type.
  void describe(Fields& fields) {
    fields.required("type", event.type);
    fields.required("seq", event.seq).at_least(0);
    fields.required("time", event.time);
    fields.sparse("surfaceOp", surface_op);
    fields.optional("sourceEventSeqs", event.sources);
    fields.sparse("ignorable", event.ignorable);
  }
};

template <class Data>
Checked read_data(const Json& source, SessionEvent& event) {
  Data data;
  if (Checked mismatch = CodecFor<Data>::read(source, data, UnknownKeys::ignore))
    return std::move(*mismatch).under("data");
  event.data = AnyValue::of(std::move(data));
  return {};
}

template <class... Core>
auto reader_for(std::string_view type) {
  auto reader = &read_data<Json>;
  ((reader = type == Core::type ? &read_data<Core> : reader), ...);
  return reader;
}

}  // namespace

Checked CodecFor<SessionEvent>::read(const Json& source, SessionEvent& target, UnknownKeys unknown) {
  using namespace logged;
  Envelope envelope{target, nullptr};
  if (Checked mismatch = Fields::of(envelope).read(source, unknown)) return mismatch;
  target.on_surface = !envelope.surface_op.is_null();
  if (target.on_surface && envelope.surface_op != "append") {
    if (Checked mismatch = CodecFor<Replacement>::read(envelope.surface_op, target.replaces.emplace(), unknown)) {
      return std::move(*mismatch).under("surfaceOp");
    }
  }
  return reader_for<TurnStart, TurnEnd, StepStart, StepEnd, UserMessage, AssistantChunk, AssistantMessage,
                    logged::ToolCall, logged::ToolResult, Header, RequestContext, InboxSpliced, EndSeed>(target.type)(
      member(source, "data"), target);
}

void CodecFor<SessionEvent>::write(const SessionEvent& source, std::string& out) {
  Envelope envelope{const_cast<SessionEvent&>(source), nullptr};
  if (source.on_surface) envelope.surface_op = source.replaces ? to_json(*source.replaces) : Json("append");
  Fields::of(envelope).write(out);
  out.back() = ',';
  source.data.write(out.append(R"("data":)"));
  out += '}';
}

JsonObject CodecFor<SessionEvent>::schema() {
  SessionEvent event;
  const Envelope envelope{event, nullptr};
  Fields fields = Fields::of(envelope);
  fields.required("data", event.data, "Its shape depends on the type.");
  return fields.schema();
}

}  // namespace dsh
