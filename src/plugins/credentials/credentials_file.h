// .credentials.yaml, in upstream's format. Failures are INVALID_CREDENTIAL, and never quote a value.
#pragma once

#include "base/describe.h"

namespace dsh {

// A missing file holds none.
Result<StringMap<std::string>> read_stored_secrets(const std::string& path);
// Without a secret, removes the entry. All else stays; comments too, if each entry has a line of its own.
Result<> change_stored_secret(const std::string& path, const std::string& name,
                              const std::optional<std::string>& secret);

}  // namespace dsh
