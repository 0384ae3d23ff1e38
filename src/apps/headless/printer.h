// Writes to a standard stream from the pool. A reader that stalls, as a pager does, then holds up neither timeouts nor
// signals.
#pragma once

#include "kernel/context.h"

namespace dsh {

class Printer {
 public:
  // Make it with `ctx.own`, since its writes are that context's tasks.
  Printer(Context& ctx, Result<> (*write)(std::string_view)) : ctx_(ctx), write_(write) {}

  void print(std::string_view text);
  // Producers await this now and then, which bounds what is waiting.
  Task<> until_room(Stop stop);
  // Fails if a write did.
  Task<> until_written();
  // Fires when a write fails. Later text is dropped.
  Stop broken() const { return broken_.get_token(); }

 private:
  Task<> write_waiting();

  Context& ctx_;
  Result<> (*write_)(std::string_view);
  std::string waiting_;
  bool writing_ = false;
  Result<> outcome_;
  std::stop_source broken_;
  Condition progressed_;
};

}  // namespace dsh
