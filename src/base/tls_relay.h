// The server's side of TLS, as a relay to a plain socket, so that what speaks over it is compiled once.
#pragma once

#include <functional>

#include "base/os/fd.h"

namespace dsh {

// Takes an accepted connection, and gives its plain end. The relay lasts until either is closed.
using TlsRelay = std::function<Result<os::Fd>(os::Fd encrypted)>;

// Both files are PEM. Fails with INVALID_CERTIFICATE.
Result<TlsRelay> make_tls_relay(const std::string& certificate_file, const std::string& key_file);

}  // namespace dsh
