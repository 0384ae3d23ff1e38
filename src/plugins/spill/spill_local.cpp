#include "base/os/file.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/session/paths.h"
#include "plugins/session/sessions.h"
#include "plugins/spill/spill.h"

namespace dsh {
namespace {

class LocalFile : public SpillFile {
 public:
  explicit LocalFile(os::File file) : file_(std::move(file)) {}

  const std::string& path() const override { return file_.path(); }
  Result<> append(std::string_view bytes) override { return file_.append(bytes); }

 private:
  os::File file_;
};

class LocalSpill : public SpillStore {
 public:
  explicit LocalSpill(std::string root) : root_(std::move(root)) {}

  Result<std::unique_ptr<SpillFile>> create(std::string_view session_id, std::string_view label) override {
    const std::string folder = folder_of(session_id);
    DSH_TRY(os::make_private_directories(folder));
    return std::make_unique<LocalFile>(
        DSH_TRY(os::File::create_private(fmt::format("{}/{}-{}.txt", folder, label, os::random_uuid().substr(0, 8)))));
  }

  std::string folder_of(std::string_view session_id) const { return os::join_path(root_, id_to_file_name(session_id)); }

 private:
  std::string root_;
};

void apply(Context& ctx, Launch& launch) {
  auto& store = ctx.provide<SpillStore, LocalSpill>(launch.spill_folder());
  ctx.on<SessionDeleted>([&store](const SessionDeleted& event) {
    return blocking([folder = store.folder_of(event.id)] { return os::remove_tree(folder); });
  });
}

}  // namespace

Plugin spill_local_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
