// Where rules are kept: the user's file, a file for each project, and memory for each session.
#pragma once

#include "plugins/agent/per_agent.h"
#include "plugins/permissions/rule_file.h"

namespace dsh {

enum class Shelf : uint8_t { user, project, session };
constexpr auto names_of(Shelf /*tag*/) { return std::to_array<std::string_view>({"user", "project", "session"}); }

class RuleBook {
 public:
  struct Reader {
    const std::string& workspace;
    const Agent* agent;  // Null outside a session.
  };
  struct Entry {
    const Rule* rule;  // Valid until the book is next used.
    Shelf shelf;
  };

  RuleBook(Context& ctx, const std::string& home);

  // Fails if a file cannot be read.
  Result<std::vector<Entry>> entries(const Reader& reader);
  Result<> add(const Reader& reader, Shelf shelf, std::string_view rule_text);
  // As `Permissions::manage`.
  Result<std::string> manage(const Reader& reader, std::string_view line);

 private:
  RuleFile& file(const Reader& reader, Shelf shelf);
  Result<> remove(const Reader& reader, Shelf shelf, std::string_view number);
  Result<std::string> listing(const Reader& reader);

  std::string folder_;
  RuleFile user_;
  StringMap<RuleFile> projects_;
  PerAgent<std::vector<Rule>> sessions_;
};

}  // namespace dsh
