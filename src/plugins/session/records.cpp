#include "plugins/session/records.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t shortest_packed_run = 3;
constexpr std::string_view text_row = "text-chunks";
constexpr std::string_view reasoning_row = "reasoning-chunks";
constexpr std::string_view call_row = "tool-call-chunks";

// What the members of a run have in common.
struct RunKey {
  std::string_view row;  // Empty for an event that is no delta.
  StepId at;
  int index = 0;
  std::string_view id;
  std::string_view name;

  bool operator==(const RunKey&) const = default;
};

struct Delta {
  RunKey key;
  std::string_view text;
};

Delta delta_of(const SessionEvent& event) {
  const auto* data = event.data.get<logged::AssistantChunk>();
  if (!data) return {};
  if (const auto* delta = std::get_if<TextDelta>(&data->chunk))
    return {{text_row, data->at, delta->index}, delta->text};
  if (const auto* delta = std::get_if<ReasoningDelta>(&data->chunk))
    return {{reasoning_row, data->at, delta->index}, delta->text};
  if (const auto* delta = std::get_if<ToolCallDelta>(&data->chunk)) {
    return {{call_row, data->at, delta->index, delta->id, delta->name}, delta->arguments};
  }
  return {};
}

struct PackedData {
  StepId at;
  int index = 0;
  std::string id;
  std::string name;
  std::vector<int64_t> gaps;
  std::vector<std::string> texts;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("index", index);
    fields.sparse("id", id);
    fields.sparse("name", name);
    fields.sparse("dt", gaps);
    fields.sparse("texts", texts);
    fields.sparse("args", texts);
  }
};

struct PackedRow {
  std::string type;
  Seq first_seq = 0;
  int64_t first_time = 0;
  PackedData data;

  void describe(Fields& fields) {
    fields.required("type", type);
    fields.required("seq0", first_seq).between(0, 1e15);
    fields.required("time0", first_time);
    fields.required("data", data);
  }
};

Result<> unpack(PackedRow row, std::vector<SessionEvent>& out) {
  PackedData& data = row.data;
  if (data.gaps.size() + 1 != data.texts.size())
    return fail("INVALID_VALUE", "a packed row's gaps do not match its members");
  int64_t time = row.first_time;
  for (size_t k = 0; k < data.texts.size(); ++k) {
    if (k > 0 && __builtin_add_overflow(time, data.gaps[k - 1], &time))
      return fail("INVALID_VALUE", "a packed row's time overflows");
    logged::AssistantChunk chunk{data.at, {}};
    if (row.type == text_row) {
      chunk.chunk = TextDelta{{data.index, std::move(data.texts[k])}};
    } else if (row.type == reasoning_row) {
      chunk.chunk = ReasoningDelta{{data.index, std::move(data.texts[k])}};
    } else {
      chunk.chunk = ToolCallDelta{data.index, data.id, data.name, std::move(data.texts[k])};
    }
    out.push_back({std::string(logged::AssistantChunk::type), row.first_seq + static_cast<Seq>(k), time,
                   AnyValue::of(std::move(chunk))});
  }
  return {};
}

}  // namespace

void RecordWriter::add(const SessionEvent& event) {
  const Delta delta = pack_chunks_ ? delta_of(event) : Delta();
  if (!first_of_run_.empty() && delta.key != delta_of(first_of_run_.front()).key) end_run();
  if (delta.key.row.empty()) {
    add_line(event);
    return;
  }
  if (!first_of_run_.empty()) write_json_number(event.time - last_time_, gaps_ += ',');
  write_json_string(delta.text, texts_ += ',');
  last_time_ = event.time;
  if (first_of_run_.size() < shortest_packed_run) first_of_run_.push_back(event);
}

void RecordWriter::add_line(const SessionEvent& event) {
  CodecFor<SessionEvent>::write(event, lines_);
  lines_ += '\n';
}

void RecordWriter::end_run() {
  const std::vector<SessionEvent> first = std::exchange(first_of_run_, {});
  const std::string gaps = std::exchange(gaps_, {});
  const std::string texts = std::exchange(texts_, {});
  if (first.size() < shortest_packed_run) {
    for (const SessionEvent& event : first) add_line(event);
    return;
  }
  const RunKey key = delta_of(first.front()).key;
  const PackedRow row{std::string(key.row),
                      first.front().seq,
                      first.front().time,
                      {key.at, key.index, std::string(key.id), std::string(key.name)}};
  CodecFor<PackedRow>::write(row, lines_);
  // The members are already JSON, so they go in as text, before the closing braces.
  lines_.resize(lines_.size() - 2);
  lines_.append(R"(,"dt":[)")
      .append(gaps, 1)
      .append(key.row == call_row ? R"(],"args":[)" : R"(],"texts":[)")
      .append(texts, 1)
      .append("]}}\n");
}

std::string_view RecordWriter::lines() {
  end_run();
  return lines_;
}

Result<> read_record(std::string_view line, std::vector<SessionEvent>& out) {
  if (text::trim(line).empty()) return {};
  const Json record = DSH_TRY(parse_json(line));
  const std::string_view type = string_of(member(record, "type"));
  if (type == text_row || type == reasoning_row || type == call_row)
    return unpack(DSH_TRY(from_json<PackedRow>(record)), out);
  out.push_back(DSH_TRY(from_json<SessionEvent>(record)));
  return {};
}

Result<> read_batch(std::string_view lines, Seq& next, std::vector<SessionEvent>& out) {
  const size_t before = out.size();
  Result<> outcome;
  while (outcome && !lines.empty()) outcome = read_record(text::take_line(lines), out);
  Seq expected = next;
  for (size_t k = before; outcome && k < out.size(); ++k, ++expected) {
    if (out[k].seq != expected) outcome = fail("DAMAGED", "event {} is missing", expected);
  }
  if (outcome) next = expected;
  if (!outcome) out.resize(before);
  return outcome;
}

Json data_as_json(const SessionEvent& event) {
  const Json* stored = event.data.get<Json>();
  return stored ? *stored : to_json(event.data);
}

Result<SessionHeader> read_header_record(std::string_view line) {
  const Json record = parse_json(text::without_bom(line)).value_or(nullptr);
  if (member(record, "type") != "session") return fail("DAMAGED", "its header is damaged");
  if (string_of(member(record, "format")) != SessionHeader::own_format)
    return fail("UNSUPPORTED_FORMAT", "another program wrote it");
  if (const int64_t version = integer_of(member(record, "version"));
      version < 1 || version > SessionHeader::own_version) {
    return fail("UNSUPPORTED_FORMAT", "it has format version {}, and this release reads up to {}; upgrade dsh", version,
                SessionHeader::own_version);
  }
  Result<SessionHeader> header = from_json<SessionHeader>(record);
  if (!header) return fail("DAMAGED", "its header is damaged: {}", header.error().message);
  return header;
}

}  // namespace dsh
