// What a fork starts with: the messages of its parent's finished turns, which stay in memory once for all forks.
#pragma once

#include "plugins/session/session.h"

namespace dsh::subagents {

struct Seed {
  std::shared_ptr<const RequestHeader> header;
  std::shared_ptr<const Transcript> transcript;

  // The number of events that `plant` logs.
  Seq length() const;
  // Into a session that has no events yet. Its log gets a copy, so that it stands alone.
  void plant(Session& session) const;
};

class Seeds {
 public:
  // Nothing if the parent has made no request. `turn_start` is the first event of its open turn.
  std::optional<Seed> of(const Session& parent, Seq turn_start);

 private:
  std::vector<std::weak_ptr<const Transcript>> in_use_;
};

}  // namespace dsh::subagents
