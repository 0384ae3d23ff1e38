// The process's surroundings: environment, clock, randomness and standard streams.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/async.h"
#include "base/os/fd.h"

namespace dsh::os {

// An empty variable counts as unset.
std::optional<std::string> env(const std::string& name);
// Each `NAME=value`.
std::vector<std::string> environment();
std::vector<std::string> overriding(std::vector<std::string> entries, const std::vector<std::string>& overrides);

std::string user_home();
// Reads a leading `~` or `~/` as a shell would.
std::string expand_home(std::string_view path);
std::string temporary_directory();
Result<std::string> current_directory();
Result<std::string> own_executable();

int64_t now_ms();
// Such as `2027-01-02 13:55`, in the local time zone.
std::string local_time(int64_t epoch_ms);
std::string random_uuid();

// Opens /dev/null as any standard stream that is closed, so that no later file takes its number.
void claim_standard_streams();
// These block, so a reader that stalls slows the writer instead of growing a buffer.
Result<> write_stdout(std::string_view bytes);
void write_stderr(std::string_view bytes);
bool stdin_is_terminal();
bool stdout_is_terminal();
// Fails with TOO_LARGE beyond `max_bytes`.
Task<std::string> read_stdin(size_t max_bytes, Stop stop);

// Turns SIGINT, SIGTERM and SIGHUP into a stop request. A second signal, or five seconds, then ends the process.
// Also makes a closed pipe and a file size limit plain errors instead of signals. One per process.
class Interrupts {
 public:
  Interrupts();
  ~Interrupts();

  Stop token() const { return source_.get_token(); }
  // 128 plus the signal's number, once one has arrived.
  std::optional<int> exit_code() const;

 private:
  std::stop_source source_;
  Fd wakeup_;
  FdWatch watch_;
};

}  // namespace dsh::os
