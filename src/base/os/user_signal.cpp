#include "base/os/user_signal.h"

#include <sys/eventfd.h>

#include <csignal>

namespace dsh::os {
namespace {

volatile std::sig_atomic_t wakeup_fd = -1;

void on_signal(int /*number*/) {
  if (wakeup_fd >= 0) eventfd_write(wakeup_fd, 1);
}

}  // namespace

UserSignal::UserSignal() : wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), watch_(wakeup_.get()) {
  wakeup_fd = wakeup_.get();
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  watch_.on_readable([this] {
    eventfd_t count = 0;
    if (eventfd_read(wakeup_.get(), &count) == 0) arrived_ = true;
    changed_.notify();
  });
}

UserSignal::~UserSignal() { wakeup_fd = -1; }

Task<> UserSignal::next(Stop stop) {
  co_await changed_.until([this] { return arrived_; }, std::move(stop));
  arrived_ = false;
}

}  // namespace dsh::os
