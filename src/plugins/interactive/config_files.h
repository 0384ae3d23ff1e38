// The two files in which a front end keeps what a person changes. Their other lines and comments stay.
#pragma once

#include "base/yaml.h"

namespace dsh {

using CheckEdit = std::function<Result<>(const Document& edited)>;

// Sets one key of settings.yaml, or removes it if `value` is null. `check` has the last word.
Result<> change_setting(const std::string& file, std::span<const std::string> path, const Json& value,
                        const CheckEdit& check);

// A patch file has at most one such entry for a row, on a marked line. By the row's id, and without it.
Result<StringMap<Json>> saved_patch_entries(const std::string& file);
// A null entry removes the line.
Result<> save_patch_entry(const std::string& file, const std::string& id, const Json& entry);

}  // namespace dsh
