// The simplest way to sign in: the person gives a key, and it is stored.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/authorization/authorization.h"
#include "plugins/credentials/credentials.h"

namespace dsh {
namespace {

Task<> store_key(Credentials& credentials, SignIn& sign_in) {
  co_await credentials.stored_names();  // A store that cannot be used is reported before the key is typed.
  const std::string key(text::trim(co_await sign_in.ask_secret(sign_in.credential)));
  if (key.empty()) co_await fail("INVALID_CREDENTIAL", "no key was given, so nothing is stored");
  if (!Credential::is_well_formed(key) || key.starts_with(sign_in.credential + '=') || key.starts_with('"') ||
      key.starts_with('\'')) {
    co_await fail("INVALID_CREDENTIAL", "give the key alone, with no name, quotes or spaces; nothing is stored");
  }
  sign_in.tell(fmt::format("stored {} in {}", sign_in.credential, co_await credentials.store(sign_in.credential, key)));
  if (const Credential used = co_await credentials.resolve(sign_in.credential); used.secret != key)
    sign_in.tell(
        fmt::format("another {} is set in {}, and is used while it is there", sign_in.credential, used.source));
}

Result<> apply(Context& ctx, Authorization& authorization, Credentials& credentials) {
  DSH_TRY(authorization.add(ctx, Authorization::api_key_method,
                            {"Paste a key.", std::bind_front(store_key, std::ref(credentials))}));
  return {};
}

}  // namespace

Plugin authorization_api_key_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
