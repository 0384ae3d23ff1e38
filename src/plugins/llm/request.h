// What a model is asked: a header that rarely changes, and a history that grows.
#pragma once

#include <any>

#include "plugins/llm/message.h"

namespace dsh {

enum class Effort : uint8_t { off, minimal, low, medium, high, xhigh, max };
constexpr auto names_of(Effort /*tag*/) {
  return std::to_array<std::string_view>({"off", "minimal", "low", "medium", "high", "xhigh", "max"});
}

struct CallConfig {
  std::string provider;
  std::string model;
  std::optional<Effort> reasoning_effort;
  std::optional<double> temperature;
  std::optional<int64_t> max_tokens;
  std::vector<std::string> stop;

  bool operator==(const CallConfig&) const = default;
  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("model", model);
    fields.optional("reasoningEffort", reasoning_effort);
    fields.optional("temperature", temperature);
    fields.optional("maxTokens", max_tokens);
    fields.sparse("stop", stop);
  }
};

struct ToolSchema {
  std::string name;
  std::string description;
  Json parameters;

  bool operator==(const ToolSchema&) const = default;
  void describe(Fields& fields) {
    fields.required("name", name);
    fields.required("description", description);
    fields.required("parameters", parameters);
  }
};
using ToolSchemas = std::shared_ptr<const std::vector<ToolSchema>>;

// Immutable once shared, so that sessions with the same header hold one copy.
struct RequestHeader {
  CallConfig config;
  std::string system;
  ToolSchemas tools;  // Null if there are none.

  bool operator==(const RequestHeader& other) const {
    return config == other.config && system == other.system &&
           (tools == other.tools || (tools && other.tools && *tools == *other.tools));
  }
  void describe(Fields& fields) {
    fields.required("config", config);
    fields.sparse("system", system);
    fields.optional("tools", tools);
  }
};

// Messages are only ever appended; any other change makes a new transcript.
struct Transcript {
  std::vector<std::shared_ptr<const Message>> messages;
  // An adapter's encoding of the messages so far, so that a step costs only what it adds.
  mutable std::any encoded;

  void describe(Fields& fields) { fields.required("messages", messages); }
};

}  // namespace dsh
