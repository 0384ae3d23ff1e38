// What static linking needs from us.
#include <fmt/format-inl.h>

#include "base/error.h"

// The compiled half of fmt, which Debian ships only as a shared library.
template FMT_API auto fmt::detail::dragonbox::to_decimal(float) noexcept -> decimal_fp<float>;
template FMT_API auto fmt::detail::dragonbox::to_decimal(double) noexcept -> decimal_fp<double>;
template FMT_API auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template FMT_API auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;

// See cmake/Curl.cmake.
extern "C" void dsh_unused_curl_feature() { dsh::invariant_failed("libcurl uses HTTP alone", __FILE_NAME__, __LINE__); }
