// Expected failures are values. Callers branch on the code, never on the message.
#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace dsh {

struct Error {
  std::string code;     // Stable, such as FS_NOT_FOUND.
  std::string message;  // Names the thing and, where there is one, the remedy.
};

template <class T = void>
using Result = std::expected<T, Error>;
using Failed = std::unexpected<Error>;

template <class... Args>
[[nodiscard]] Failed fail(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return Failed(Error{std::string(code), fmt::format(format, std::forward<Args>(args)...)});
}

[[nodiscard]] Failed aborted();

// The exception being handled, as an INTERNAL error.
Error current_exception_error();

[[noreturn]] void invariant_failed(const char* condition, const char* file, int line);

namespace detail {
template <class T>
T value_of(Result<T> result) {
  return *std::move(result);
}
}  // namespace detail

}  // namespace dsh

// Checked in release builds too.
#define DSH_ASSERT(condition) ((condition) ? void() : ::dsh::invariant_failed(#condition, __FILE_NAME__, __LINE__))

// Yields the value of a Result, or returns its error. In a Task, `co_await` does the same.
#define DSH_TRY(...) DSH_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)
#define DSH_TRY_NUMBERED(number, ...) DSH_TRY_NAMED(number, __VA_ARGS__)
#define DSH_TRY_NAMED(number, ...)                                                \
  ::dsh::detail::value_of(__extension__({                                         \
    auto tried_##number = (__VA_ARGS__);                                          \
    if (!tried_##number) return ::dsh::Failed(std::move(tried_##number.error())); \
    std::move(tried_##number);                                                    \
  }))
