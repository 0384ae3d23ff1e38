// Reads Chat Completions, in the forms that real servers send.
#pragma once

#include "plugins/providers/stream_reader.h"

namespace dsh::providers {

std::unique_ptr<StreamReader> chat_reader(ReplyWriter& reply);

}  // namespace dsh::providers
