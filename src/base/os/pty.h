// A pseudo-terminal, from the side of whoever plays the person at it.
#pragma once

#include "base/os/process.h"

namespace dsh::os {

class Pty {
 public:
  static Result<Pty> open(int rows, int columns);

  // Reads what programs print, and takes what is typed. It does not block, and never ends.
  const Fd& master() const { return master_; }
  // The programs' side.
  const Fd& device() const { return device_; }
  const std::string& path() const { return path_; }

  // Whether the programs in the foreground have taken all that was typed, and wait for more. False if unsure.
  bool awaits_input() const;
  // `name` is such as SIGINT. Returns the process group that got it.
  Result<Pid> signal_foreground(std::string_view name) const;

 private:
  Fd master_;
  Fd device_;
  std::string path_;
};

}  // namespace dsh::os
