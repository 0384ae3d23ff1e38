// The `sessionTitle` service. Until a session is given a title, `Summary` shows the start of its first prompt.
#pragma once

#include "plugins/session/session.h"

namespace dsh {

struct ModelRoute {
  std::string provider;
  std::string model;

  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("model", model);
  }
};

namespace logged {

struct Title {
  static constexpr std::string_view type = "session/title";
  static constexpr bool ignorable = true;

  struct Origin {
    std::string kind;  // user or provider; in imported logs also fallback
    std::string provider;
    std::optional<ModelRoute> model;

    void describe(Fields& fields) {
      fields.required("kind", kind);
      fields.sparse("provider", provider);
      fields.optional("model", model);
    }
  };

  std::string title;
  std::vector<Seq> message_seqs;  // The prompts that it was made from.
  Origin source;
  std::optional<Usage> usage;

  void describe(Fields& fields) {
    fields.required("title", title);
    fields.required("messageSeqs", message_seqs);
    fields.required("source", source);
    fields.optional("usage", usage);
  }
};

}  // namespace logged

struct SessionTitles {
  static constexpr std::string_view key = "sessionTitle";

  size_t max_bytes = 0;

  // Logs the title as one short line, and returns that. Fails with SESSION_TITLE_INVALID if nothing is left of it.
  Result<std::string> set(Session& session, logged::Title title) const;
};

}  // namespace dsh
