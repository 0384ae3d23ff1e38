// For the few files that hand a library Asio's own objects. Everything else uses base/loop.h.
#pragma once

#include <boost/asio/io_context.hpp>

namespace dsh {

boost::asio::io_context& loop_context();

}  // namespace dsh
