// Copies sessions, settings and keys from another home. It only reads that home, and replaces nothing in this one.
#pragma once

#include "kernel/context.h"
#include "plugins/attachments/mentions.h"
#include "plugins/credentials/credentials.h"
#include "plugins/import/sources.h"
#include "plugins/session/sessions.h"
#include "plugins/settings/settings.h"

namespace dsh::import {

enum class Change : uint8_t { added, extended, none, empty };

struct SessionImport {
  Change change = Change::none;
  std::string damage;  // Why the end of its log was left out.
  Digests attachments;
};

// An earlier copy gets the events that it lacks. Fails with SESSION_DIVERGED if both have gone on since.
Task<SessionImport> import_session(Sessions& sessions, const Source& source, Stop stop);

// Returns whether it was copied: the other home may not have it, and this one may. Blocks.
Result<bool> import_attachment(const std::string& from_home, const std::string& to_home, std::string_view digest);

struct ValuesImport {
  std::vector<std::string> added;
  std::vector<std::string> left;  // Each with the reason.
};

// Adds whole sections that the user's file lacks, without the keys that would be refused.
Result<ValuesImport> import_settings(const std::string& from_home, const std::string& to_home, Settings& settings);
Result<ValuesImport> import_credentials(const std::string& from_home, const std::string& to_home, Settings& settings,
                                        Credentials& credentials);

}  // namespace dsh::import
