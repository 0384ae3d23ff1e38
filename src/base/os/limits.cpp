#include "base/os/limits.h"

#include <sys/resource.h>

#include <algorithm>

namespace dsh::os {
namespace {

void raise_limit(int resource, rlim_t wanted) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = std::clamp(wanted, limit.rlim_cur, limit.rlim_max);
  setrlimit(resource, &limit);
}

}  // namespace

void allow_open_files(size_t count) { raise_limit(RLIMIT_NOFILE, count); }
void allow_stack(size_t bytes) { raise_limit(RLIMIT_STACK, bytes); }

}  // namespace dsh::os
