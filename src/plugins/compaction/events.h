// What a compaction logs, around the message that replaces a part of the history.
#pragma once

#include "plugins/session/core_events.h"

namespace dsh::logged {

struct CompactionId {
  std::string id;
  std::string command_id;

  void describe(Fields& fields) {
    fields.required("compactionId", id);
    fields.sparse("sourceCommandId", command_id);
  }
};

struct Shadowed {
  std::vector<Seq> seqs;
  int64_t tokens = 0;
  StringMap<Seq> range;

  static Shadowed of(std::vector<Seq> seqs, int64_t tokens) {
    StringMap<Seq> range{{"start", seqs.front()}, {"end", seqs.back()}};
    return {std::move(seqs), tokens, std::move(range)};
  }
  void describe(Fields& fields) {
    fields.required("shadowedRange", range);
    fields.required("shadowedSeqs", seqs);
    fields.required("shadowedTokenCount", tokens);
  }
};

struct CompactionStart {
  static constexpr std::string_view type = "compaction/start";
  static constexpr bool ignorable = true;

  CompactionId of;
  std::optional<int> turn;

  void describe(Fields& fields) {
    of.describe(fields);
    fields.optional("turn", turn);
  }
};

struct CompactionSummary {
  static constexpr std::string_view type = "compaction/summary";
  static constexpr bool ignorable = true;

  CompactionId of;
  std::vector<ResultBlock> summary;
  Shadowed shadowed;
  std::string provider;  // Empty if no model wrote it.
  std::string model;
  std::optional<Usage> usage;

  void describe(Fields& fields) {
    of.describe(fields);
    fields.required("summary", summary);
    shadowed.describe(fields);
    fields.required("provider", provider);
    fields.required("model", model);
    fields.optional("usage", usage);
  }
};

struct CompactionEnd : CompactionStart {
  static constexpr std::string_view type = "compaction/end";

  std::string error;

  void describe(Fields& fields) {
    CompactionStart::describe(fields);
    fields.sparse("error", error);
  }
};

struct CompactionPrune : Shadowed {
  static constexpr std::string_view type = "compaction/prune";
  static constexpr bool ignorable = true;
};

}  // namespace dsh::logged
