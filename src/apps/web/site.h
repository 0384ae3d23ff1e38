// What the web server answers.
#pragma once

#include "apps/web/access.h"

namespace dsh::web {

HeaderList safety_headers();

// `serve_api` gets each WebSocket that has shown the secret.
ServerResponse answer(const ServerRequest& request, Access& access, std::function<void(os::Pipe)> serve_api);

}  // namespace dsh::web
