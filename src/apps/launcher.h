// From the command line to an exit code: composes the profile, loads it, and runs one front end.
#pragma once

#include "kernel/loader.h"

namespace dsh {

int launch(std::vector<std::string> args, std::span<const CatalogEntry> catalog, std::string_view version);

}  // namespace dsh
