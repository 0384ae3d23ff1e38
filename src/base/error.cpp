#include "base/error.h"

#include <cstdio>
#include <cstdlib>
#include <exception>

namespace dsh {

Failed aborted() { return fail("ABORTED", "the operation was cancelled"); }

Error current_exception_error() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return {"INTERNAL", exception.what()};
  } catch (...) {
    return {"INTERNAL", "unknown exception"};
  }
}

void invariant_failed(const char* condition, const char* file, int line) {
  fmt::print(stderr, "dsh: broken invariant at {}:{}: {}\n", file, line, condition);
  std::abort();
}

}  // namespace dsh
