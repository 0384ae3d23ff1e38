// Ids and folders as file names. They are data, so no value can lead outside the folder that holds the name.
#pragma once

#include <string>
#include <string_view>

namespace dsh {

// Keeps `A-Z a-z 0-9 . _ -`, and writes any other UTF-16 code unit as `~XXXX`.
std::string id_to_file_name(std::string_view id);
// The reverse. A name that no id gives comes back as it is.
std::string file_name_to_id(std::string name);
// `/home/a b` gives `--home-a~0020b--`. Different folders can share a name.
std::string project_to_file_name(std::string_view cwd);

}  // namespace dsh
