// A JSON Schema from outside. A helper process does the checking, since a pattern or a loop of references can take
// any time or stack.
#pragma once

#include "base/async.h"
#include "base/json.h"

namespace dsh {

class JsonSchema {
 public:
  // Fails with INVALID_SCHEMA, also for a keyword that would not be enforced.
  static Task<JsonSchema> compile(Json source, Stop stop);

  const Json& source() const { return source_; }
  // What is wrong with the value, for a model to read; empty if nothing is. Fails if it cannot tell.
  Task<std::string> problems_of(Json value, Stop stop) const;

 private:
  explicit JsonSchema(Json source) : source_(std::move(source)) {}

  Json source_;
};

}  // namespace dsh
