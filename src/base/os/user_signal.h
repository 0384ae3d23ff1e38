// SIGUSR1, as something to wait for.
#pragma once

#include "base/async.h"
#include "base/os/fd.h"

namespace dsh::os {

// One at a time. The signal is ignored once it is gone.
class UserSignal {
 public:
  UserSignal();
  ~UserSignal();

  Task<> next(Stop stop);

 private:
  Fd wakeup_;
  FdWatch watch_;
  bool arrived_ = false;
  Condition changed_;
};

}  // namespace dsh::os
