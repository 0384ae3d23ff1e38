// Has a model summarise a part of a history, whatever its size.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/compaction/checkpoint.h"
#include "plugins/llm/llm.h"

namespace dsh::compaction {

struct SummaryOrder {
  Span span;  // The start of the agent's history.
  std::string focus;
  CallConfig model;    // With the limit on the summary's length.
  int64_t window = 0;  // Of that model.
  int64_t tokens = 0;  // Of the span, with the prompt and tools.
  int retries = 0;     // For each request that fails in a way that may pass.
};

class Summariser {
 public:
  Summariser(const Llm& llm, Agent& agent, SummaryOrder order, Stop stop)
      : llm_(llm), agent_(agent), order_(std::move(order)), stop_(std::move(stop)) {}

  Task<std::string> write();
  // Of all its requests.
  const std::optional<Usage>& usage() const { return usage_; }

 private:
  std::string instruction() const;
  Task<std::string> continuing();
  Task<std::string> in_pieces();
  Task<Reply> ask(RequestHeader header, Span history, std::string question);

  const Llm& llm_;
  Agent& agent_;
  SummaryOrder order_;
  Stop stop_;
  std::optional<Usage> usage_;
};

}  // namespace dsh::compaction
