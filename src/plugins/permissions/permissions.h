// The `permissions` service: the user's rules on what is allowed, asked about and denied.
#pragma once

#include "plugins/approval/approval.h"

namespace dsh {

class Permissions {
 public:
  static constexpr std::string_view key = "permissions";
  virtual ~Permissions() = default;

  struct Advice {
    std::string allowed_by;             // The rule that answers the request, if one does.
    std::vector<ApprovalOffer> offers;  // Otherwise, the longer answers that the person can give.
  };
  // Fails if the rules cannot be read, or one denies it.
  virtual Result<Advice> advise(const ApprovalRequest& request) = 0;
  virtual Result<> remember(const Agent& agent, const ApprovalOffer& offer) = 0;

  // Whether any rule denies or asks, or the rules cannot be read.
  virtual bool restricts(const Agent& agent) = 0;

  // Says of each absolute path whether a search must leave it out. Null if no rule is about paths.
  using Screen = std::function<bool(const std::string& path)>;
  virtual Result<Screen> screen_for(const ToolCall& call) = 0;

  // The rules' texts, under `user`, `project` and `session`.
  virtual Result<StringMap<std::vector<std::string>>> list(const std::string& workspace, const Agent* agent) = 0;
  // Carries out `list`, `add WHERE RULE` or `remove WHERE NUMBER`, and returns what to tell the person.
  virtual Result<std::string> manage(std::string_view line, const std::string& workspace, const Agent* agent) = 0;
};

}  // namespace dsh
