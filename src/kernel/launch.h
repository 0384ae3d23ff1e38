// How this process was started. The launcher provides it before any row loads.
#pragma once

#include <string>
#include <string_view>

namespace dsh {

struct Launch {
  static constexpr std::string_view key = "launch";

  std::string home;  // Real path of $DSH_HOME; it may not exist yet.
  std::string cwd;
  std::string profile;
  std::string_view version;

  // The only parts of the home that confined commands may read.
  std::string spill_folder() const { return home + "/spill"; }
  std::string skills_folder() const { return home + "/skills"; }
};

}  // namespace dsh
