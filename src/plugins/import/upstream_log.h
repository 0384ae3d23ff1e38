// Upstream's log formats 0 to 4, turned into ours one record at a time. Every event keeps its seq.
#pragma once

#include "plugins/session/event.h"

namespace dsh::import {

// Fails with UNSUPPORTED_FORMAT or DAMAGED.
Result<SessionHeader> convert_header(const Json& record);

class Converter {
 public:
  // Appends the events of one line, as `read_batch` does. Fails if a resume would need one that cannot be read.
  Result<> convert(std::string_view line, Seq& next, std::vector<SessionEvent>& out);
  // How many events a fork has from its parent. From format 2, an event says so and not the header.
  std::optional<Seq> inherited() const { return inherited_; }

 private:
  struct Node {
    Seq seq;
    bool is_ours;  // Upstream's history also has system and developer messages, which ours has not.
  };

  Result<> place(JsonObject& record, bool is_ours);

  std::vector<Node> surface_;
  std::optional<Seq> inherited_;
};

}  // namespace dsh::import
