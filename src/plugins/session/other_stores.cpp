#include "plugins/session/other_stores.h"

#include "base/crc.h"
#include "base/os/folder.h"
#include "base/os/private_file.h"

namespace dsh {
namespace {

constexpr size_t max_path_bytes = 4096;

std::string default_store(const std::string& home) { return home + "/sessions"; }
std::string notes_folder(const std::string& home) { return home + "/session-stores"; }

// A store that is a folder keeps its emptied project folders.
bool holds_anything(const std::string& location) {
  const Result<os::FileStatus> status = os::status(location);
  if (!status || status->kind != os::FileKind::directory) return status.has_value();
  return std::ranges::any_of(os::list_directory(location), [&](const std::string& project) {
    return !os::Folder(os::join_path(location, project)).names().empty();
  });
}

}  // namespace

Result<> remember_store(const std::string& home, const std::string& location) {
  if (location == default_store(home)) return {};
  // Relative where it can be, so that the home can move.
  const std::string noted =
      location != home && os::is_within(location, home) ? location.substr(home.size() + 1) : location;
  const std::string note = fmt::format("{}/{:08x}", notes_folder(home), extend_crc(0, noted));
  if (os::status(note)) return {};
  return os::publish_private_file(note, noted);
}

std::vector<std::string> other_stores(const std::string& home, const std::string& location) {
  std::vector<std::string> places{default_store(home)};
  for (const std::string& name : os::list_directory(notes_folder(home))) {
    const Result<std::string> noted = os::read_file(os::join_path(notes_folder(home), name), max_path_bytes);
    if (noted && !name.starts_with('.')) places.push_back(os::join_path(home, *noted));
  }
  std::erase_if(places, [&](const std::string& place) { return place == location || !holds_anything(place); });
  return places;
}

}  // namespace dsh
