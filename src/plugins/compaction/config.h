// When `compaction-basic` acts, and how much it keeps.
#pragma once

#include "plugins/llm/request.h"

namespace dsh::compaction {

struct Policy {
  double threshold_ratio = 0.8;
  double retain_ratio = 0.16;
  std::optional<int64_t> retain_tokens;
  std::string provider;
  std::string model;
  int64_t max_tokens = 8192;
  int retries = 3;
  int max_overflow_retries = 3;

  void describe(Fields& fields) {
    fields.optional("thresholdRatio", threshold_ratio, "How full the window may get.").between(0.05, 1);
    fields.optional("retainRatio", retain_ratio, "The part of the window that the latest steps may keep.")
        .between(0, 0.5);
    fields.optional("retainTokens", retain_tokens, "In place of the ratio.").at_least(0);
    fields.sparse("summarizationProvider", provider, "Defaults to the session's.");
    fields.sparse("summarizationModel", model, "Defaults to the session's, which has the history cached.");
    fields.optional("maxTokens", max_tokens, "For the summary; never more than an eighth of the window.").at_least(64);
    fields.optional("compactionRetries", retries, "For a summary request that fails.").at_least(0);
    fields.optional("maxOverflowRetries", max_overflow_retries, "In one step, after the provider refuses its size.")
        .at_least(0);
  }
};

struct ModelPolicy : Policy {
  std::string for_provider;
  std::string for_model;

  void describe(Fields& fields) {
    fields.required("provider", for_provider);
    fields.required("model", for_model);
    Policy::describe(fields);
  }
};

struct Config : Policy {
  bool automatic = true;
  std::vector<ModelPolicy> model_policies;

  void describe(Fields& fields) {
    fields.optional("auto", automatic, "Without it, only /compact compacts.");
    Policy::describe(fields);
    fields.sparse("modelPolicies", model_policies, "Other values for single models.");
  }
};

}  // namespace dsh::compaction
