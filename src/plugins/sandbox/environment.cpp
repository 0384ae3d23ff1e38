#include "plugins/sandbox/environment.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/context.h"
#include "plugins/credentials/credentials.h"

namespace dsh {
namespace {

bool has_secret_name(std::string_view name) {
  const std::string words = fmt::format("_{}_", text::lower_ascii(name));
  // Git's three numbered variables go together, and without GIT_CONFIG_KEY_n the other two break it.
  if (words.starts_with("_dsh_") || words == "_git_config_count_" || words.starts_with("_git_config_value_"))
    return true;
  constexpr std::array signs{"key",    "password", "passwd",          "passphrase", "secret", "token", "credential",
                             "cookie", "_auth_",   "_authorization_", "_pass_",     "_pat_",  "_dsn_"};
  return std::ranges::any_of(signs, [&](const char* sign) { return words.contains(sign); }) || name.ends_with("_PWD");
}

bool has_password_in_url(std::string_view value) {
  const size_t scheme_end = value.find("://");
  if (scheme_end == std::string_view::npos) return false;
  value.remove_prefix(scheme_end + 3);
  const std::string_view authority = text::take_until(value, '/');
  return authority.contains('@') && authority.substr(0, authority.rfind('@')).contains(':');
}

}  // namespace

std::vector<std::string> scrubbed_environment(const Context& ctx, std::span<const std::string> keep) {
  const auto* credentials = ctx.find<Credentials>();
  std::vector<std::string> entries = os::environment();
  std::erase_if(entries, [&](std::string_view value) {
    const std::string_view name = text::take_until(value, '=');
    if (std::ranges::count(keep, name) > 0) return false;
    return has_secret_name(name) || has_password_in_url(value) || (credentials && credentials->is_secret(name, value));
  });
  return entries;
}

}  // namespace dsh
