#include "programs/dsh-world/auditor.h"

#include "base/os/system.h"
#include "base/text.h"
#include "plugins/world/protocol.h"

namespace dsh::world {
namespace {

constexpr int rest_per_search = 20;
constexpr Millis most_saved_rest{4000};
constexpr Millis background_period{1000};

}  // namespace

Auditor::Auditor(RpcPeer& peer, os::Supervisor& supervisor) : peer_(peer), supervisor_(supervisor) {
  supervisor.before_command = [this] { before_change(); };
  peer.serve<Guard>([this](Guard request, const std::string& /*bytes*/) {
    for (const auto& [path, target] : request.links) {
      if (os::make_private_directories(os::parent_path(path))) std::ignore = os::make_link(target, path);
    }
    guarded_ = std::move(request);
    return ready(WithBytes<Nothing>());
  });
  peer.serve<Audit>([this](Audit /*request*/, const std::string& /*bytes*/) {
    audit();
    return ready(WithBytes<Nothing>());
  });
}

bool Auditor::can_afford(int searches) {
  const Clock::time_point now = Clock::now();
  paid_until_ = std::max(paid_until_, now - most_saved_rest);
  return paid_until_ + (searches - 1) * rest_per_search * search_cost_ <= now;
}

void Auditor::discover(Author author) {
  const Clock::time_point started = Clock::now();
  if (files_) files_->discover(author);
  search_cost_ = Clock::now() - started;
  paid_until_ += rest_per_search * search_cost_;
}

void Auditor::before_change() {
  if (!guarded_) return;
  if (!files_) {
    files_.emplace(*guarded_, [this](std::string finding) {
      if (peer_.is_open()) return peer_.notify(Finding{std::move(finding)});
      os::write_stderr(fmt::format("{}{}\n", last_finding_mark, text::replace_all(finding, "\n", " ")));
    });
  } else if (!unreviewed_) {
    files_->review(Author::user);
    if (!unsearched_ && can_afford(2)) discover(Author::user);
  }
  unreviewed_ = unsearched_ = true;
  if (!later_.pending()) later_.set(background_period, [this] { audit(); });
}

Result<> Auditor::before_writing(const std::string& path) {
  before_change();
  if (!files_ || !files_->is_fixed(path)) return {};
  return fail("READ_ONLY", "{}: it is protected, because programs outside the sandbox obey it", path);
}

void Auditor::audit() {
  if (!files_) return;
  if (unreviewed_) files_->review(Author::sandbox);
  unreviewed_ = unreviewed_ && supervisor_.is_busy();
  if (unsearched_ && can_afford(1)) {
    discover(Author::sandbox);
    unsearched_ = unreviewed_;
  }
  if (unsearched_ && !later_.pending()) later_.set(background_period, [this] { audit(); });
}

void Auditor::finish() {
  later_.cancel();
  if (files_ && unreviewed_) files_->review(Author::sandbox);
  if (unsearched_) discover(Author::sandbox);
}

}  // namespace dsh::world
