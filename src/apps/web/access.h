// Who may use the web app: the secret, and the names by which the server may be reached.
#pragma once

#include "base/http_server.h"

namespace dsh::web {

class Access {
 public:
  // `hosts` are names, or `name:port`. Each port has a secret of its own, derived from one in the home.
  static Result<Access> open(const std::string& home, int port, std::vector<std::string> hosts);

  const std::string& secret() const { return secret_; }

  // False if it comes through a name that is not ours, or from another site's page.
  bool is_for_us(const ServerRequest& request) const;
  bool has_secret(const ServerRequest& request) const;
  // Shows a page that this is still its server, before the page gives its secret away.
  std::string proof(std::string_view nonce) const;

  // Stands in for the secret on the browser's command line, which other users can read. It works once, and not for
  // long.
  const std::string& issue_ticket();
  bool redeem_ticket(const ServerRequest& request);

 private:
  Access(std::string secret, std::vector<std::string> hosts) : secret_(std::move(secret)), hosts_(std::move(hosts)) {}

  std::string secret_;
  std::vector<std::string> hosts_;
  std::string ticket_;
  int64_t ticket_ends_at_ = 0;
};

}  // namespace dsh::web
